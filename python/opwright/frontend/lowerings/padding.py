"""Borders that mirror or repeat a tensor's edges, and their gradients."""

from collections.abc import Callable, Sequence
from functools import partial

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.registry import Result, lowering, with_item


def _repeated(at: Ix, size: Ix) -> Ix:
    return ix.minimum(ix.maximum(at, 0), size - 1)


def _mirrored(at: Ix, size: Ix) -> Ix:
    at = ix.maximum(at, -at)
    return ix.maximum(ix.minimum(at, 2 * size - 2 - at), 0)


def _pad(source: Callable[[Ix, Ix], Ix], result: Result, x: Buffer, pad: Sequence[Ix]) -> Buffer:
    before = dict(zip(reversed(range(x.ndim)), pad[::2], strict=False))

    def element(i: Shape) -> Expr:
        at = [source(k - before[d], x.shape[d]) if d in before else k for d, k in enumerate(i)]
        # The middle of a row is a plain copy, which the guard makes a loop of its own.
        column = i[-1] - pad[0]
        return ex.guard(ex.within(column, x.shape[-1]), x[(*at[:-1], column)], x[at])

    return result.of(element)


def _folded(is_mirror: bool, grad: Buffer, dim: int, size: Ix, before: Ix) -> Buffer:
    """Adds the borders of one dimension to the elements that they show."""
    after = grad.shape[dim] - size - before

    def element(i: Shape) -> Expr:
        def shown(at: Ix) -> Expr:
            inside = ex.within(at + before, grad.shape[dim])
            return ex.guard(inside, grad[with_item(i, dim, at + before)], 0)

        def border(start: Ix, length: Ix) -> Expr:
            return ex.reduce("sum", [ix.maximum(length, 0)], lambda k: shown(start + k[0]))

        at = i[dim]
        is_first, is_last = ex.less(at, 1), ex.less(size - 2, at)
        if is_mirror:
            low, high = ex.guard(is_first, 0, shown(-at)), shown(2 * size - 2 - at)
            return shown(at) + low + ex.guard(is_last, 0, high)
        low, high = ex.guard(is_first, border(-before, before), 0), border(size, after)
        return shown(at) + low + ex.guard(is_last, high, 0)

    return build.compute(with_item(grad.shape, dim, size), ex.computed_in(grad.dtype), element)


def _pad_backward(
    is_mirror: bool, result: Result, grad: Buffer, x: Buffer, pad: Sequence[Ix]
) -> Buffer:
    for dim, before in zip(reversed(range(x.ndim)), pad[::2], strict=False):
        grad = _folded(is_mirror, grad, dim, x.shape[dim], before)
    return grad


for _name, _source in (("reflection", _mirrored), ("replication", _repeated)):
    _names = [f"{_name}_pad{rank}d" for rank in (1, 2, 3)]
    lowering(*_names)(partial(_pad, _source))
    lowering(*(f"{name}_backward" for name in _names))(partial(_pad_backward, _source is _mirrored))
