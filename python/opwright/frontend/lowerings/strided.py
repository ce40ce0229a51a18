"""Operators that address the memory of a tensor, as eager would have laid it out."""

from collections.abc import Callable, Sequence
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.checks import require, require_shape
from opwright.frontend.lowerings.registry import Result, lowering

Address = Callable[[Sequence[Ix]], Ix]


def _addresses(strides: Sequence[Ix], start: Ix) -> Address:
    return lambda i: start + ix.total(at * stride for at, stride in zip(i, strides, strict=True))


def _own_addresses(result: Result) -> Address:
    strides = list(map(result.size, result.fake.stride()))
    return _addresses(strides, result.size(result.fake.storage_offset()))


def _end(address: Address, shape: Sequence[Ix]) -> Ix:
    return address([size - 1 for size in shape]) + 1


def _as_laid_out(result: Result, x: Buffer) -> Buffer:
    """The elements of the first argument in the order of its memory, where they have no gaps."""
    strides = list(map(result.size, result.given[0].stride()))
    order = sorted(range(x.ndim), key=lambda d: -ix.hint(strides[d]))
    inside = (ix.product(x.shape[e] for e in order[k + 1 :]) for k in range(x.ndim))
    if not all(x.shape[d] == 1 or strides[d] == n for d, n in zip(order, inside, strict=True)):
        raise NotImplementedError("its argument does not fill the memory that it lies in")
    return build.reshaped(build.permuted(x, order), [x.numel])


@lowering("as_strided")
def _as_strided(
    result: Result, x: Buffer, _: Any, strides: Sequence[Ix], offset: Ix | None
) -> Buffer:
    if ix.product(result.shape) == 0:
        return result.of(lambda _: 0)
    flat, own = _as_laid_out(result, x), result.size(result.given[0].storage_offset())
    start = 0 if offset is None else offset - own
    address = _addresses(strides, start)
    end = _end(address, result.shape)
    if not (ix.is_nonnegative(start) and ix.is_nonnegative(x.numel - end)):
        # An input may lie in larger memory, and then reaching outside it is no error.
        if x.role == "input" or ix.hint(start) < 0 or ix.hint(end) > ix.hint(x.numel):
            raise NotImplementedError("it may reach outside its argument")
        fits = ex.less(ix.product(result.shape), 1) | (
            ex.less(-1, start) & ex.less(end - 1, x.numel)
        )
        require(fits, "as_strided reaches element {} of a tensor that has {}", end - 1, x.numel)
    return result.of(lambda i: flat[address(i)])


def _may_overlap(shape: Sequence[Ix], strides: Sequence[Ix]) -> bool:
    reach: Ix = 0
    for size, stride in sorted(zip(shape, strides, strict=True), key=lambda pair: ix.hint(pair[1])):
        if size != 1 and not ix.is_nonnegative(stride - reach - 1):
            return True
        reach += (size - 1) * stride
    return False


@lowering("as_strided_scatter")
def _as_strided_scatter(
    result: Result, x: Buffer, part: Buffer, shape: Shape, strides: Shape, offset: Ix | None
) -> Buffer:
    require_shape("the source", part.shape, shape)
    own = _own_addresses(result)
    theirs = _addresses(strides, own([0] * x.ndim) if offset is None else offset)
    size = ix.maximum(ix.maximum(_end(own, x.shape), _end(theirs, part.shape)), 1)
    memory = build.fresh([size], x.dtype)
    build.update(memory, x.shape, lambda i: ([own(i)], x[i]))
    ordered = range(part.ndim if _may_overlap(part.shape, strides) else 0)
    build.update(memory, part.shape, lambda i: ([theirs(i)], part[i]), ordered)
    return result.of(lambda i: memory[own(i)])


@lowering("resize", "resize_as")
def _resize(result: Result, x: Buffer, *_: Any) -> Buffer:
    """What lies past the old end is unspecified, unless other elements were there before."""
    fake = result.given[0]
    if result.size(fake.untyped_storage().nbytes()) != x.nbytes:
        raise NotImplementedError("its argument does not fill the memory that it lies in")
    flat, address = _as_laid_out(result, x), _own_addresses(result)

    def element(i: Shape) -> ex.Expr:
        return ex.guard(ex.less(address(i), x.numel), flat[address(i)], 0)

    return result.of(element)
