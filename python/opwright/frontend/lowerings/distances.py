"""Distances between rows, and their gradients."""

import math
from collections.abc import Callable
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, apply, select
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.pointwise import clamp
from opwright.frontend.lowerings.registry import Result, lowering, static


def norm(p: float, length: Ix, term: Callable[[Shape], Expr]) -> Expr:
    def over(kind: str, formula: Callable[[Expr], Expr]) -> Expr:
        return ex.reduce(kind, [length], lambda k: formula(term(k)))

    if static(p) == 0:
        return over("sum", lambda v: apply("min", apply("ceil", abs(v)), 1))
    if p == 1:
        return over("sum", abs)
    if p == 2:
        return apply("sqrt", over("sum", lambda v: v * v))
    if math.isinf(p):
        return apply("max", over("max" if p > 0 else "min", abs), 0)
    return apply("pow", over("sum", lambda v: apply("pow", abs(v), p)), 1 / p)


def _slope(p: float, difference: Expr, distance: Expr) -> Expr:
    """Of a distance in one of its differences. It is 0 wherever there is none."""
    if static(p) == 0:
        return ex.constant(0, distance.dtype)
    sign = select(difference > 0, 1, select(difference < 0, -1, difference))
    if p == 1:
        return sign
    if p == math.inf:
        return sign * (1 - apply("min", apply("ceil", abs(abs(difference) - distance)), 1))
    ratio = difference / distance
    value = ratio if p == 2 else sign * apply("pow", abs(ratio), p - 1)
    return select(ex.eq(distance, 0) | (ex.eq(difference, 0) & (p < 1)), 0, value)


@lowering("_cdist_forward")
def _cdist(result: Result, a: Buffer, b: Buffer, p: float, mode: Any) -> Buffer:
    def difference(i: Shape, k: Shape) -> Expr:
        value = build.broadcast(a, (*i[:-1], *k)) - build.broadcast(b, (*i[:-2], i[-1], *k))
        # This maximum of eager's skips NaN.
        return select(ex.is_nan(value), 0, value) if p == math.inf else value

    return result.of(lambda i: norm(p, a.shape[-1], lambda k: difference(i, k)))


@lowering("_cdist_backward")
def _cdist_backward(
    result: Result, grad: Buffer, a: Buffer, b: Buffer, p: float, distances: Buffer
) -> Buffer:
    if grad.numel == 0:
        return result.of(lambda _: 0)

    def term(i: Shape, other: Ix) -> Expr:
        difference = build.broadcast(a, i) - build.broadcast(b, (*i[:-2], other, i[-1]))
        pair = (*i[:-1], other)
        return grad[pair] * _slope(p, difference, distances[pair])

    return result.of(lambda i: ex.reduce("sum", b.shape[-2:-1], lambda k: term(i, k[0])))


def _pair(first: Ix, second: Ix, rows: Ix) -> Ix:
    """Where pdist puts the distance of a row and a later one."""
    return first * rows - first * (first + 1) // 2 + second - first - 1


@lowering("_pdist_forward")
def _pdist(result: Result, x: Buffer, p: float) -> Buffer:
    rows = x.shape[0]

    def first_row(i: Shape) -> Expr:
        middle = ex.expression(rows, "float64") - 0.5
        root = apply("sqrt", middle * middle - 1 - ex.expression(2 * i[0], "float64"))
        return clamp(ex.cast(middle - root, "int64"), 0, rows - 1)

    firsts = build.compute(result.shape, "int64", first_row)

    def element(i: Shape) -> Expr:
        first = ex.as_index(firsts[i])
        second = ix.maximum(ix.minimum(i[0] - _pair(first, 0, rows), rows - 1), 0)
        return norm(p, x.shape[1], lambda k: x[(first, *k)] - x[(second, *k)])

    return result.of(element)


@lowering("_pdist_backward")
def _pdist_backward(result: Result, grad: Buffer, x: Buffer, p: float, distances: Buffer) -> Buffer:
    def term(i: Shape, other: Ix) -> Expr:
        pair = _pair(ix.minimum(i[0], other), ix.maximum(i[0], other), x.shape[0])
        value = grad[pair] * _slope(p, x[i] - x[other, i[1]], distances[pair])
        return ex.guard(ex.within(other - i[0], 1), 0, value)

    return result.of(lambda i: ex.reduce("sum", x.shape[:1], lambda k: term(i, k[0])))
