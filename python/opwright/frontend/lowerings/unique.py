"""The distinct elements, or slices, of a tensor. Each NaN is distinct."""

from collections.abc import Callable
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import as_index
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.indexing import count_true, ranks, true_positions
from opwright.frontend.lowerings.reductions import reduced
from opwright.frontend.lowerings.registry import Result, counter, dim_of, lowering
from opwright.frontend.lowerings.sorting import comparable


def _runs(x: Buffer, dim: int | None, sorts: bool) -> tuple[Buffer, Buffer]:
    """The order of the slices, and in that order whether each differs from the one before."""
    if dim is None:
        table = build.reshaped(x, [x.numel, 1])
    else:
        others = [d for d in range(x.ndim) if d != dim_of(dim, x)]
        shape = [x.shape[dim], ix.product(x.shape[d] for d in others)]
        table = build.reshaped(build.permuted(x, [dim_of(dim, x), *others]), shape)
    n, width = table.shape
    if sorts and table.numel != 0:
        order = build.fresh([n], "int64")
        arrays, sizes = ({"x": comparable(table)}, {"positions": order}), {"n": n, "width": width}
        build.routine(
            "sort", *arrays, count=1, cost=n, sizes=sizes, descending=False, stable_from=0
        )
    else:
        order = build.compute([n], "int64", lambda i: i[0])

    def differs(i: Shape) -> ex.Expr:
        here, before = (table[as_index(order[k]), i[1]] for k in (i[0], ix.maximum(i[0] - 1, 0)))
        return ex.less(i[0], 1) | ex.ne(here, before)

    return order, build.reshaped(reduced("max", table.shape, [1], "bool", differs), [n])


def _distinct(results: list[Result], x: Buffer, dim: int | None, sorts: bool) -> list[Buffer]:
    """The values, the inverse and the counts. One that is not asked for is empty."""
    if dim is not None and len(results[0].shape) != x.ndim:
        raise NotImplementedError("torch traces another shape than it computes")
    order, is_first = _runs(x, dim, sorts)
    d = 0 if dim is None else dim_of(dim, x)
    source = build.reshaped(x, [x.numel]) if dim is None else x
    starts = true_positions(is_first, results[0].shape[d] + 1)
    values = results[0].of(
        lambda i: source[(*i[:d], as_index(order[as_index(starts[i[d]])]), *i[d + 1 :])]
    )
    rank, inverse = ranks(is_first), build.fresh(order.shape, "int64")
    build.update(inverse, order.shape, lambda i: ([as_index(order[i])], rank[i] - 1))

    def length(i: Shape) -> ex.Expr:
        end = starts[i[0] + 1]
        return ex.select(end < 0, order.numel, end) - starts[i]

    flat = results[1].of(lambda i: inverse[ix.flatten(i, results[1].shape)])
    return [values, flat, *(result.of(length) for result in results[2:])]


def _register(name: str, sorts: bool, find_dim: Callable[..., int | None]) -> None:
    @lowering(name)
    def lower(results: list[Result], x: Buffer, *args: Any) -> list[Buffer]:
        return _distinct(results, x, find_dim(*args), sorts)

    counter(name)(lambda _, x, *args: count_true(_runs(x, find_dim(*args), sorts)[1]))


_register("_unique.default", True, lambda *_: None)
_register("_unique2.default", True, lambda *_: None)
_register("unique_dim.default", True, lambda dim, *_: dim)
_register("unique_consecutive.default", False, lambda inverse, counts, dim: dim)
