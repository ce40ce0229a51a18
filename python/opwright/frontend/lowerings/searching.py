"""Operators that look values up among others."""

from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler.expr import Expr, as_index
from opwright.compiler.ir import Buffer
from opwright.frontend.lowerings.checks import require, require_shape
from opwright.frontend.lowerings.pointwise import promoted
from opwright.frontend.lowerings.reductions import axes, fold, reduced, scan
from opwright.frontend.lowerings.registry import Result, counter, lowering


def _tensor(value: Any, dtype: str) -> Buffer:
    """A tensor or a number, rounded to `dtype` and then held in the type that C computes in."""
    if not isinstance(value, Buffer):
        return _tensor(build.compute((), dtype, lambda _: value), dtype)
    return build.converted(build.converted(value, dtype), ex.computed_in(dtype))


def whole(kind: str, x: Buffer, dtype: str | None = None) -> Expr:
    return fold(kind, x, axes(x, None), dtype)[[0] * x.ndim]


def _search(rows: Buffer, values: Buffer, right: bool) -> Buffer:
    """Where each value belongs in its sorted row, or in the only one."""
    if rows.numel == 0 or values.numel == 0:
        return build.compute(values.shape, "int64", lambda _: 0)
    found = build.fresh(values.shape, "int64")
    sizes = {
        "length": rows.shape[-1],
        "per_row": values.shape[-1] if rows.ndim > 1 else found.numel,
    }
    inputs = {"sorted": rows, "values": values}
    build.routine(
        "search", inputs, {"found": found}, count=found.numel, cost=30, sizes=sizes, right=right
    )
    return found


@lowering("searchsorted")
def _searchsorted(
    result: Result, rows: Buffer, values: Any, *, right: bool, side: Any, sorter: Any, **_: Any
) -> Buffer:
    dtype, ordered = promoted(result.given), rows
    if rows.ndim != 1:
        require_shape("the batch of values", getattr(values, "shape", ())[:-1], rows.shape[:-1])
    if sorter:
        require_shape("the sorter", sorter.shape, rows.shape)
        at = build.checked_indices(sorter, rows.shape[-1], wraps=False)
        ordered = build.like(rows, lambda i: rows[(*i[:-1], as_index(at[i]))])
    return _search(_tensor(ordered, dtype), _tensor(values, dtype), right or side == "right")


@lowering("bucketize")
def _bucketize(result: Result, values: Any, edges: Buffer, *, right: bool, **_: Any) -> Buffer:
    dtype = promoted(result.given)
    require_shape("the tensor of boundaries", edges.shape, [edges.numel])
    return _search(_tensor(edges, dtype), _tensor(values, dtype), right)


@lowering("isin")
def _isin(result: Result, values: Any, among: Any, *, assume_unique: bool, invert: bool) -> Buffer:
    x, known = (_tensor(given, promoted(result.given)) for given in (values, among))
    dims = range(x.ndim, x.ndim + known.ndim)
    found = reduced(
        "max",
        x.shape + known.shape,
        dims,
        "bool",
        lambda i: ex.eq(x[i[: x.ndim]], known[i[x.ndim :]]),
    )
    return result.of(lambda i: ex.ne(found[(*i, *[0] * known.ndim)], invert))


@counter("repeat_interleave.Tensor")
def _count_repeats(_: None, repeats: Buffer, **__: Any) -> Buffer:
    require(whole("min", repeats) >= 0, "repeats can not be negative")
    return build.compute((), "int64", lambda _: whole("sum", repeats, "int64"))


@lowering("repeat_interleave.Tensor")
def _repeat_interleave(result: Result, repeats: Buffer, **_: Any) -> Buffer:
    total, size = _count_repeats(None, repeats)[()], result.shape[0]
    require(ex.eq(total, size), "the repeats add up to {}, and output_size is {}", total, size)
    ends = scan(repeats, 0, "int64")
    return _search(ends, build.compute(result.shape, "int64", lambda i: i[0]), right=True)
