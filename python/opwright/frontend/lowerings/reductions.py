"""Reductions and scans."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, Value
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.checks import require
from opwright.frontend.lowerings.registry import Result, dim_of, lowering, with_item

Dims = int | Sequence[int] | None
Combine = Callable[[Expr, Expr], Expr]
# A long reduction with few results is done in pieces of about this many terms, for the threads.
_PIECE, _FEW_RESULTS = 1 << 14, 4
# `sum` and `mean` add more terms than this in float64, so that the result is rounded only once.
_LONG_SUM = 4096


def axes(x: Buffer, dims: Dims) -> list[int]:
    """None and an empty list are all of them."""
    given = [dims] if isinstance(dims, int) else dims or range(x.ndim)
    return sorted({dim_of(d, x) for d in given}) if x.ndim else []


def reduced(
    kind: str, shape: Shape, dims: Sequence[int], dtype: str, term: Callable[[Shape], Value]
) -> Buffer:
    """Over `dims` of `shape`, which the result keeps with size 1. `term` gets a whole position."""
    extents, wide = tuple(shape[d] for d in dims), ex.computed_in(dtype)
    kept = tuple(1 if d in dims else size for d, size in enumerate(shape))

    first = next((d for d in dims if shape[d] != 1), None)

    def element(i: Shape, rows: int | None = None) -> Expr:
        """With `rows`, i[first] numbers a piece of that many along the first dimension."""
        start: Ix = 0
        bounds = counts = extents
        if first is not None and rows:
            start, k = i[first] * rows, dims.index(first)
            bounds = with_item(extents, k, rows)
            counts = with_item(extents, k, ix.minimum(shape[first] - start, rows))

        def at(r: Shape) -> Expr:
            inside = {d: n + (start if d == first else 0) for d, n in zip(dims, r, strict=True)}
            value = term(tuple(inside.get(d, n) for d, n in enumerate(i)))
            return ex.expression(value, None if kind.startswith("arg") else wide)

        return ex.reduce(kind, bounds, at, counts)

    is_long = ix.hint(ix.product(extents)) >= 4 * _PIECE and not kind.startswith("arg")
    if first is None or not is_long or ix.hint(ix.product(kept)) > _FEW_RESULTS:
        return build.compute(kept, wide, element)
    rows = max(1, _PIECE * ix.hint(shape[first]) // ix.hint(ix.product(extents)))
    by_piece = with_item(kept, first, ix.ceil_div(shape[first], rows))
    pieces = build.compute(by_piece, wide, partial(element, rows=rows), kept=True)
    count = [pieces.shape[first]]
    return build.compute(
        kept, wide, lambda i: ex.reduce(kind, count, lambda r: pieces[with_item(i, first, r[0])])
    )


def fold(kind: str, x: Buffer, dims: Sequence[int], dtype: str | None = None) -> Buffer:
    """Each element is converted to `dtype` first. Half types are folded, and left, in float32."""
    into = "int64" if kind.startswith("arg") else dtype or x.dtype
    return reduced(kind, x.shape, dims, into, lambda i: ex.cast(x[i], dtype or x.dtype))


def count_of(x: Buffer, dims: Sequence[int]) -> Ix:
    return ix.product(x.shape[d] for d in dims)


def _total(x: Buffer, dims: Sequence[int], dtype: str) -> Buffer:
    """The sum of the elements, each converted to `dtype` first. A long one is left in float64."""
    is_long = ex.is_real(dtype) and ix.hint(count_of(x, dims)) > _LONG_SUM
    return reduced(
        "sum", x.shape, dims, "float64" if is_long else dtype, lambda i: ex.cast(x[i], dtype)
    )


def mean(x: Buffer, dims: Sequence[int], dtype: str | None = None) -> Buffer:
    sums = fold("sum", x, dims, dtype)
    return build.like(sums, lambda i: sums[i] / count_of(x, dims))


def variance(x: Buffer, dims: Sequence[int], centre: Buffer, correction: Any = 0) -> Buffer:
    def square(i: Shape) -> Expr:
        deviation = ex.cast(x[i], centre.dtype) - centre[i]
        return deviation * deviation

    sums = reduced("sum", x.shape, dims, centre.dtype, square)
    count, lost = (ex.expression(n, sums.dtype) for n in (count_of(x, dims), correction))
    freedom = count if correction == 0 else ex.apply("max", count - lost, 0)
    return build.like(sums, lambda i: sums[i] / freedom)


def _require_elements(x: Buffer, dims: Sequence[int]) -> None:
    """A size that depends on data may turn out to be 0."""
    require(ex.less(0, count_of(x, dims)), "there is no maximum or minimum of no elements")


def _plain(kind: str, dtype: str | None = None) -> Callable[..., Buffer]:
    def lower(result: Result, x: Buffer, dims: Dims = None, keepdim: bool = False) -> Buffer:
        into = None if kind.startswith("arg") else dtype or result.dtype
        # To any and all, an empty list is no dimension.
        chosen = [] if dtype and dims in ([], ()) else axes(x, dims)
        if not dtype and kind != "prod":
            _require_elements(x, chosen)
        return build.reshaped(fold(kind, x, chosen, into), result.shape)

    return lower


for _kind in ("prod", "argmax", "argmin"):
    lowering(_kind)(_plain(_kind))
for _kind in ("max", "min"):
    lowering(f"a{_kind}", f"{_kind}.default")(_plain(_kind))
lowering("any")(_plain("max", "bool"))
lowering("all")(_plain("min", "bool"))


@lowering("sum")
def _sum(result: Result, x: Buffer, dims: Dims = None, keepdim: bool = False) -> Buffer:
    return build.reshaped(_total(x, axes(x, dims), result.dtype), result.shape)


@lowering("mean")
def _mean(result: Result, x: Buffer, dims: Dims = None, keepdim: bool = False) -> Buffer:
    into = "float32" if result.dtype in ex.HALVES else result.dtype
    chosen = axes(x, dims)
    sums = _total(x, chosen, into)
    means = build.compute(sums.shape, result.dtype, lambda i: sums[i] / count_of(x, chosen))
    return build.reshaped(means, result.shape)


def _with_position(kind: str, results: list[Result], x: Buffer, dim: int, _: bool) -> list[Buffer]:
    _require_elements(x, axes(x, dim))
    both = (fold(name, x, axes(x, dim)) for name in (kind, f"arg{kind}"))
    return [build.reshaped(part, results[0].shape) for part in both]


lowering("max.dim")(partial(_with_position, "max"))
lowering("min.dim")(partial(_with_position, "min"))


def _as_running_mean(x: Buffer, dims: Sequence[int], centre: Buffer) -> Buffer:
    """Eager updates a mean with each element, so an infinity gives NaN unless it comes last."""
    extents = [x.shape[d] for d in dims]

    def element(i: Shape) -> Expr:
        def zero_or_nan(r: Shape) -> Expr:
            at = dict(zip(dims, r, strict=True))
            value = ex.cast(x[[at.get(d, n) for d, n in enumerate(i)]], centre.dtype)
            is_last = ex.less(ix.product(extents) - 2, ix.flatten(r, extents))
            return ex.select(is_last, 0, value - value)

        spoilt = centre[i] + ex.reduce("sum", extents, zero_or_nan)
        return ex.guard(ex.is_finite(centre[i]), centre[i], spoilt)

    return build.like(centre, element)


def _spread(is_root: bool, result: Any, x: Buffer, dims: Dims, *, correction: Any, **_: Any) -> Any:
    # Eager accumulates in float64, so large values with a small spread keep it.
    centre = mean(x, axes(x, dims), "float64")
    squared = variance(x, axes(x, dims), centre, 1 if correction is None else correction)
    spread = build.like(squared, lambda i: ex.apply("sqrt", squared[i]) if is_root else squared[i])
    if isinstance(result, Result):
        return build.reshaped(spread, result.shape)
    centre = _as_running_mean(x, axes(x, dims), centre)
    return [build.reshaped(part, result[0].shape) for part in (spread, centre)]


lowering("var.correction", "var_mean.correction")(partial(_spread, False))
lowering("std.correction", "std_mean.correction")(partial(_spread, True))


def scan(x: Buffer, dim: int, dtype: str, combine: Combine = operator.add) -> Buffer:
    """Each element is `combine(the one before it, x)`, in `dtype`."""
    totals = build.mutable(x.shape, dtype, lambda i: x[i])
    if x.ndim:

        def change(i: Shape) -> tuple[Shape, Expr]:
            here = with_item(i, dim, i[dim] + 1)
            return here, combine(totals[i], totals[here])

        build.update(
            totals, with_item(x.shape, dim, ix.maximum(x.shape[dim] - 1, 0)), change, [dim]
        )
    return totals


def _cumulative(combine: Combine, result: Result, x: Buffer, dim: int) -> Buffer:
    wide = "float64" if result.dtype == "float32" else ex.computed_in(result.dtype)
    return scan(build.converted(x, result.dtype), dim_of(dim, x), wide, combine)


lowering("cumsum")(partial(_cumulative, operator.add))
lowering("cumprod")(partial(_cumulative, operator.mul))
