"""Pooling, in any number of dimensions."""

from collections.abc import Callable, Sequence
from typing import Any

from opwright.backends.lowerings.registry import Result, lowering
from opwright.backends.lowerings.scatter import scattered
from opwright.backends.lowerings.views import padded
from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape


def _each(values: Sequence[Ix], rank: int) -> Sequence[Ix]:
    return list(values) * rank if len(values) == 1 else values


def _max_pool(rank: int) -> Callable[..., list[Buffer]]:
    def lower(results: list[Result], x: Buffer, *geometry: Any) -> list[Buffer]:
        window, stride, padding, dilation = (_each(v or geometry[0], rank) for v in geometry[:4])
        sizes = x.shape[-rank:]

        def place(i: Shape, k: Shape) -> Shape:
            parts = zip(i[-rank:], k, stride, padding, dilation, strict=True)
            return (*i[:-rank], *(at * s - p + tap * d for at, tap, s, p, d in parts))

        least = ex.identity("max", ex.computed_in(x.dtype))
        top = results[0].of(
            lambda i: ex.reduce("max", window, lambda k: padded(x, place(i, k), least))
        )

        def position(i: Shape) -> Expr:
            """Of the first maximum, or of the last NaN."""

            def rank_of(k: Shape) -> Expr:
                at, inside = place(i, k), ex.constant(True, "bool")
                for index, size in zip(at[-rank:], sizes, strict=True):
                    inside &= ex.within(index, size)
                flat = ex.expression(ix.flatten(at[-rank:], sizes), "int64")
                found = ex.select(
                    ex.is_nan(x[at]), -1 - flat, ex.select(ex.eq(x[at], top[i]), flat, none)
                )
                return ex.guard(inside, found, none)

            none = ex.identity("min", "int64")
            best = ex.reduce("min", window, rank_of)
            return ex.select(best < 0, -1 - best, ex.select(ex.eq(best, none), 0, best))

        return [top, results[1].of(position)]

    return lower


def _max_pool_backward(rank: int) -> Callable[..., Buffer]:
    def lower(result: Result, grad: Buffer, x: Buffer, *rest: Any) -> Buffer:
        lead, area = x.ndim - rank, ix.product(x.shape[-rank:])
        at = build.checked_indices(rest[-1], area, wraps=False)
        flat = scattered(
            build.compute((*x.shape[:lead], area), x.dtype, lambda _: 0),
            grad.shape,
            range(lead, x.ndim),
            lambda i: (*i[:lead], ex.as_index(at[i])),
            lambda i: grad[i],
            "sum",
        )
        return build.reshaped(flat, result.shape)

    return lower


for _rank in (2, 3):
    lowering(f"max_pool{_rank}d_with_indices")(_max_pool(_rank))
    lowering(f"max_pool{_rank}d_with_indices_backward")(_max_pool_backward(_rank))
