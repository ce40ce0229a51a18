"""Operators that only move elements. They are index arithmetic."""

import itertools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.contract.dtypes import DTYPES
from opwright.frontend.lowerings.checks import require, require_shape
from opwright.frontend.lowerings.registry import Result, dim_of, lowering, static, with_item

_MOST_GUARDS = 4  # a longer concatenation is copied part by part


def with_copies(names: str) -> list[str]:
    return [name + suffix for name in names.split() for suffix in ("", "_copy")]


@lowering(*with_copies("view squeeze unsqueeze _reshape_alias"), "_unsafe_view")
@lowering("reshape", "_reshape_copy")
def _reshape(result: Result, x: Buffer, *_: Any) -> Buffer:
    return build.reshaped(x, result.shape)


@lowering("view.dtype", "view_copy.dtype")
def _bitcast(result: Result, x: Buffer, _: Any) -> Buffer:
    kinds = (x.dtype, result.dtype)
    if DTYPES[x.dtype].bits != DTYPES[result.dtype].bits or "bool" in kinds:
        raise NotImplementedError("it changes the size of an element")
    if not set(kinds).isdisjoint(ex.HALVES):
        raise NotImplementedError("a NaN of a half type would not keep its bits")
    return result.of(lambda i: ex.make("bitcast", result.dtype, [x[i]], detail=kinds))


@lowering(*with_copies("permute"))
def _permute(result: Result, x: Buffer, dims: Sequence[int]) -> Buffer:
    return build.permuted(x, [dim_of(d, x) for d in dims])


@lowering(*with_copies("transpose t"))
def _transpose(result: Result, x: Buffer, first: int = 0, second: int = -1) -> Buffer:
    a, b = dim_of(first, x), dim_of(second, x)
    return build.permuted(x, [{a: b, b: a}.get(d, d) for d in range(x.ndim)])


@lowering(*with_copies("expand"))
def _expand(result: Result, x: Buffer, *_: Any, **__: Any) -> Buffer:
    return result.of(lambda i: build.broadcast(x, i))


def from_start(index: Ix, size: Ix) -> Ix:
    """A negative index counts from the end."""
    return index + size * ix.minimum(ix.maximum(-index, 0), 1)


def _slice_bound(index: Ix | None, size: Ix, default: Ix) -> Ix:
    if index is None or (isinstance(index, int) and abs(index) >= 2**62):
        return default if index is None else size * (ix.hint(index) > 0)
    return ix.minimum(ix.maximum(from_start(index, size), 0), size)


def narrowed(x: Buffer, dim: int, start: Ix, length: Ix, step: Ix = 1) -> Buffer:
    shape = with_item(x.shape, dim, length)
    return build.compute(shape, x.dtype, lambda i: x[with_item(i, dim, start + i[dim] * step)])


@lowering(*with_copies("slice"))
def _slice(
    result: Result, x: Buffer, dim: int, start: Ix | None, end: Ix | None, step: Ix
) -> Buffer:
    d = dim_of(dim, x)
    return narrowed(x, d, _slice_bound(start, x.shape[d], 0), result.shape[d], step)


@lowering(*with_copies("select"))
def _select(result: Result, x: Buffer, dim: int, index: Ix) -> Buffer:
    d = dim_of(dim, x)
    return result.of(lambda i: x[(*i[:d], from_start(index, x.shape[d]), *i[d:])])


@lowering(*with_copies("split split_with_sizes"), "unsafe_split", "unsafe_split_with_sizes")
def _split(results: list[Result], x: Buffer, _: Any, dim: int) -> list[Buffer]:
    d = dim_of(dim, x)
    lengths = [result.shape[d] for result in results]
    return [narrowed(x, d, ix.total(lengths[:k]), length) for k, length in enumerate(lengths)]


@lowering(*with_copies("unbind"))
def _unbind(results: list[Result], x: Buffer, dim: int) -> list[Buffer]:
    return [_select(result, x, dim, k) for k, result in enumerate(results)]


def _on_diagonal(starts: Mapping[int, Ix], i: Shape) -> list[Ix]:
    """`starts` has the two dimensions that it crosses. The last of `i` runs along it."""
    others = iter(i)
    return [starts[d] + i[-1] if d in starts else next(others) for d in range(len(i) + 1)]


@lowering(*with_copies("diagonal"))
def _diagonal(result: Result, x: Buffer, offset: Ix, first: int, second: int) -> Buffer:
    starts = {dim_of(first, x): ix.maximum(-offset, 0), dim_of(second, x): ix.maximum(offset, 0)}
    return result.of(lambda i: x[_on_diagonal(starts, i)])


@lowering(*with_copies("unfold"))
def _unfold(result: Result, x: Buffer, dim: int, size: Ix, step: Ix) -> Buffer:
    d = dim_of(dim, x)
    return result.of(lambda i: x[with_item(i[:-1], d, i[d] * step + i[-1])])


@lowering("flip")
def _flip(result: Result, x: Buffer, dims: Sequence[int]) -> Buffer:
    flipped = {dim_of(d, x) for d in dims}
    return result.of(
        lambda i: x[[x.shape[d] - 1 - k if d in flipped else k for d, k in enumerate(i)]]
    )


def _rolled(x: Buffer, shift: Ix, dim: int) -> Buffer:
    size = x.shape[dim]
    return build.like(x, lambda i: x[with_item(i, dim, (i[dim] - shift) % size)])


@lowering("roll")
def _roll(result: Result, x: Buffer, shifts: Sequence[Ix], dims: Sequence[int]) -> Buffer:
    moved = x if dims and x.ndim else build.reshaped(x, [x.numel])
    for shift, dim in zip(shifts, dims or [0], strict=True):
        moved = _rolled(moved, shift, dim_of(dim, moved))
    return build.reshaped(moved, result.shape)


@lowering("repeat")
def _repeat(result: Result, x: Buffer, repeats: Sequence[Ix]) -> Buffer:
    def element(i: Shape) -> Expr:
        return x[[at % size for at, size in zip(i[len(i) - x.ndim :], x.shape, strict=True)]]

    return result.of(element)


@lowering("cat")
def concatenate(result: Result, tensors: Sequence[Buffer], dim: int) -> Buffer:
    d = dim_of(dim, result)
    parts = [build.converted(x, result.dtype) for x in tensors if x.numel != 0]
    starts = [0, *itertools.accumulate(x.shape[d] for x in parts)]
    if len(parts) > _MOST_GUARDS:
        whole = build.fresh(result.shape, result.dtype)
        for x, start in zip(parts, starts, strict=False):
            build.update(whole, x.shape, lambda i, x=x, s=start: (with_item(i, d, s + i[d]), x[i]))  # type: ignore[misc]
        return whole

    def element(i: Shape, k: int = 0) -> Expr:
        here = parts[k][with_item(i, d, i[d] - starts[k])]
        is_last = k + 1 == len(parts)
        return here if is_last else ex.guard(ex.less(i[d], starts[k + 1]), here, element(i, k + 1))

    return result.of(element if parts else lambda _: 0)


@lowering("stack")
def _stack(result: Result, tensors: Sequence[Buffer], dim: int) -> Buffer:
    shape = with_item(result.shape, dim_of(dim, result), 1)
    return concatenate(result, [build.reshaped(x, shape) for x in tensors], dim)


def padded(x: Buffer, at: Sequence[Ix], fill: Any) -> Expr:
    """The element at a position that may be outside `x`."""
    inside = ex.constant(True, "bool")
    for index, size in zip(at, x.shape, strict=True):
        inside &= ex.within(index, size)
    return ex.guard(inside, x[at], ex.expression(fill, x.dtype))


@lowering("constant_pad_nd")
def _pad(result: Result, x: Buffer, pad: Sequence[Ix], value: Any) -> Buffer:
    margins = [(0, 0)] * (x.ndim - len(pad) // 2) + list(zip(pad[-2::-2], pad[::-2], strict=True))
    befores = [before for before, _ in margins]
    y = result.of(lambda i: padded(x, list(map(operator.sub, i, befores)), value))
    if value == 0:
        y.unpadded = x, margins
    return y


@lowering("tril")
def _lower_triangle(result: Result, x: Buffer, diagonal: Ix) -> Buffer:
    return result.of(lambda i: ex.select(ex.less(i[-2] + diagonal, i[-1]), 0, x[i]))


@lowering("triu")
def _upper_triangle(result: Result, x: Buffer, diagonal: Ix) -> Buffer:
    return result.of(lambda i: ex.select(ex.less(i[-1], i[-2] + diagonal), 0, x[i]))


def _overwritten(x: Buffer, part: Buffer, place: Any) -> Buffer:
    if x.shape == part.shape:
        return part
    whole = build.mutable(x.shape, x.dtype, lambda i: x[i])
    build.update(whole, part.shape, lambda i: (place(i), part[i]))
    return whole


@lowering("slice_scatter")
def _slice_scatter(
    result: Result, x: Buffer, part: Buffer, dim: int, start: Ix | None, end: Ix | None, step: Ix
) -> Buffer:
    d = dim_of(dim, x)
    first, last = _slice_bound(start, x.shape[d], 0), _slice_bound(end, x.shape[d], x.shape[d])
    require(ex.less(0, step), "the step is {}, and must be positive", step)
    length = ix.ceil_div(ix.maximum(last - first, 0), step)
    require_shape("the source", part.shape, with_item(x.shape, d, length))
    return _overwritten(x, part, lambda i: with_item(i, d, first + i[d] * step))


@lowering("select_scatter")
def _select_scatter(result: Result, x: Buffer, part: Buffer, dim: int, index: Ix) -> Buffer:
    d = dim_of(dim, x)
    at, message = from_start(index, x.shape[d]), "index {} is out of bounds for size {}"
    require(ex.within(at, x.shape[d]), message, index, x.shape[d])
    require_shape("the source", part.shape, (*x.shape[:d], *x.shape[d + 1 :]))
    return _overwritten(x, part, lambda i: (*i[:d], at, *i[d:]))


@lowering("diagonal_scatter")
def _diagonal_scatter(
    result: Result, x: Buffer, part: Buffer, offset: int, first: int, second: int
) -> Buffer:
    starts = {dim_of(first, x): max(-static(offset), 0), dim_of(second, x): max(offset, 0)}
    length = ix.maximum(ix.minimum(*(x.shape[d] - start for d, start in starts.items())), 0)
    batch = (size for d, size in enumerate(x.shape) if d not in starts)
    require_shape("the source", part.shape, (*batch, length))
    return _overwritten(x, part, lambda i: _on_diagonal(starts, i))
