"""Running extremes and sums of exponentials, hashes, and reductions over segments."""

import math
from collections.abc import Callable
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, apply, as_index, is_nan, select
from opwright.compiler.ir import Buffer, Shape
from opwright.compiler.operations import COMBINE
from opwright.frontend.lowerings.reductions import axes, scan
from opwright.frontend.lowerings.registry import Result, dim_of, lowering, with_item


def _running(keeps_up: Callable[[Expr, Expr], Expr]) -> Callable[..., list[Buffer]]:
    def lower(results: list[Result], x: Buffer, dim: int) -> list[Buffer]:
        """Of equal extremes, and of NaNs, the last one counts."""
        d, places = dim_of(dim, x), build.mutable(x.shape, "int64", lambda _: 0)

        def best(i: Shape) -> Expr:
            return x[with_item(i, d, as_index(places[i]))]

        def change(i: Shape) -> tuple[Shape, Expr]:
            here = with_item(i, d, i[d] + 1)
            return here, select(is_nan(x[here]) | keeps_up(x[here], best(i)), here[d], places[i])

        if x.ndim:
            build.update(places, with_item(x.shape, d, ix.maximum(x.shape[d] - 1, 0)), change, [d])
        return [results[0].of(best), places]

    return lower


lowering("cummax.default")(_running(lambda new, best: new >= best))
lowering("cummin.default")(_running(lambda new, best: new <= best))


def log_add_exp(a: Expr, b: Expr) -> Expr:
    is_one_infinity = ex.eq(a, b) & ex.eq(abs(a), math.inf)
    return select(
        is_one_infinity, a, apply("max", a, b) + apply("log1p", apply("exp", -abs(a - b)))
    )


@lowering("logcumsumexp.default", "_logcumsumexp")
def _logcumsumexp(result: Result, x: Buffer, dim: int) -> Buffer:
    return scan(x, dim_of(dim, x), "float64", log_add_exp)


@lowering("hash_tensor")
def _hash(result: Result, x: Buffer, dims: Any, *, keepdim: bool, mode: int) -> Buffer:
    """The exclusive or of the elements, each as the bits of a float64 or an int64."""
    chosen = axes(x, dims)
    kept = [1 if d in chosen else size for d, size in enumerate(x.shape)]
    hashes = build.mutable(kept, "uint64", lambda _: 0)
    wide = "float64" if ex.is_real(x.dtype) else "int64"

    def change(i: Shape) -> tuple[Shape, Expr]:
        bits = ex.make("bitcast", "uint64", [ex.cast(x[i], wide)], detail=(wide, "uint64"))
        return i, hashes[i] ^ bits

    build.update(hashes, x.shape, change, chosen)
    return build.reshaped(hashes, result.shape)


def _bounds(given: Buffer, is_lengths: bool, size: ix.Ix, must_fill: bool) -> Buffer:
    """Where the segments of each row start, and where its last one ends."""
    edges = build.converted(given, "int64")
    if is_lengths:
        ends = scan(given, given.ndim - 1, "int64")
        shape = (*given.shape[:-1], given.shape[-1] + 1)
        edges = build.compute(
            shape, "int64", lambda i: ex.guard(ex.less(0, i[-1]), ends[(*i[:-1], i[-1] - 1)], 0)
        )

    def checked(i: Shape) -> Expr:
        before = edges[(*i[:-1], ix.maximum(i[-1] - 1, 0))]
        fits = (before >= 0) & (before <= edges[i]) & (edges[i] <= size)
        if must_fill:
            fits &= ex.less(i[-1], given.shape[-1]) | ex.eq(edges[i], size)
        message = "segment_reduce: a segment from {} to {} does not fit {} elements"
        return ex.check(fits, edges[i], message, before, edges[i], size)

    return build.require(edges.shape, "int64", checked)


@lowering("segment_reduce")
def _segment_reduce(
    result: Result, x: Buffer, how: str, *, lengths: Any, offsets: Any, axis: int, **rest: Any
) -> Buffer:
    d, initial = dim_of(axis, x), rest["initial"]
    given = offsets or lengths
    if given.shape[:-1] != x.shape[:d]:
        raise NotImplementedError("its segments do not match the dimensions before the axis")
    edges = _bounds(given, not offsets, x.shape[d], not offsets and not rest["unsafe"])
    kind = {"mean": "sum", "amax": "max", "amin": "min"}.get(how, how)

    def element(i: Shape) -> Expr:
        start, end = (edges[(*i[:d], i[d] + k)] for k in (0, 1))
        total = ex.reduce(
            kind,
            [x.shape[d]],
            lambda r: x[with_item(i, d, as_index(start) + r[0])],
            [as_index(end - start)],
        )
        if initial is not None:
            total = apply(COMBINE[kind], total, ex.expression(initial, x.dtype))
        if how != "mean":
            return total
        count = ex.cast(end - start, total.dtype)
        return total / (count if initial is None else apply("max", count, 1))

    return result.of(element)
