"""Antialiased resizing with its gradients, and resizing of bytes in fixed point."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, Value, apply, as_index, select
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.pointwise import clamp
from opwright.frontend.lowerings.reductions import fold
from opwright.frontend.lowerings.registry import Result, lowering, static, with_item
from opwright.frontend.lowerings.scatter import scattered

SHARPNESS = -0.75  # of the cubic kernel, without antialiasing
_MOST_BITS = 22  # of a weight in fixed point, so that a sum of bytes fits an int32


@dataclass(frozen=True)
class Line:
    """One dimension of a resize."""

    source: Ix
    target: Ix
    corners: bool
    factor: float | None
    dtype: str

    def real(self, value: Any) -> Expr:
        return ex.expression(value, self.dtype)

    @property
    def keeps_size(self) -> Expr:
        return ex.eq(self.source, self.target)

    @property
    def pace(self) -> Expr:
        if self.corners:
            steps = self.real(self.source - 1) / self.real(self.target - 1)
            return select(ex.less(1, self.target), steps, 0)
        if static(self.factor) and self.factor and self.factor > 0:
            return self.real(1 / self.factor)
        return self.real(self.source) / self.real(self.target)

    @property
    def longest_pace(self) -> Ix:
        if self.factor and self.factor > 0 and not self.corners:
            return math.ceil(1 / self.factor)
        return ix.ceil_div(self.source, ix.maximum(self.target - 1, 1))


@dataclass(frozen=True)
class _Taps:
    """Element k of a line is made of `counts[k]` neighbours, from `starts[k]` on."""

    starts: Buffer
    counts: Buffer
    weights: Buffer

    def place(self, k: Ix, tap: Ix) -> Ix:
        return as_index(self.starts[k]) + tap


def cubic(distance: Expr, a: float, *, fused: bool = True) -> Expr:
    """Keys' kernel, for a distance from 0 to 2.

    Near its zeros the sign depends on which multiply-adds are fused: in some of eager's kernels
    all are, and in others only two.
    """

    def step(factor: Value, term: float, is_fused: bool = fused) -> Expr:
        return apply("fma", factor, distance, term) if is_fused else factor * distance + term

    near = step(step(a + 2, -(a + 3)) * distance, 1)
    return select(distance < 1, near, step(step(step(a, -5 * a, True), 8 * a, True), -4 * a))


def _lanczos(distance: Expr) -> Expr:
    angle = distance * math.pi
    waves = apply("sin", angle) / angle * (apply("sin", angle / 3) / (angle / 3))
    return select(distance > 0, waves, 1)


def _antialiased(radius: int, kernel: Callable[[Expr], Expr], line: Line) -> _Taps:
    stretch, most = apply("max", line.pace, 1), 2 * radius * ix.maximum(line.longest_pace, 1) + 1

    def centre(k: Ix) -> Expr:
        return line.pace * (line.real(k) + 0.5)

    def edge(k: Ix, side: int) -> Expr:
        reach = ex.cast(centre(k) + stretch * (side * radius), "float64")
        return clamp(ex.cast(reach + 0.5, "int64"), 0, line.source)

    starts = build.compute([line.target], "int64", lambda i: edge(i[0], -1))
    counts = build.compute(
        [line.target], "int64", lambda i: clamp(edge(i[0], 1) - starts[i], 0, most)
    )

    def weight(i: Shape) -> Expr:
        offset = ex.cast(line.real(starts[i[0]] + i[1]) - centre(i[0]), "float64") + 0.5
        distance = abs(line.real(offset * ex.cast(1 / stretch, "float64")))
        return select((distance < radius) & (counts[i[0]] > i[1]), kernel(distance), 0)

    raw = build.compute([line.target, most], line.dtype, weight)
    sums = build.compute(
        [line.target], line.dtype, lambda i: ex.reduce("sum", [most], lambda k: raw[(*i, *k)])
    )
    weights = build.compute(
        raw.shape, line.dtype, lambda i: raw[i] / select(ex.eq(sums[i[0]], 0), 1, sums[i[0]])
    )
    return _Taps(starts, counts, weights)


def _plain(radius: int, kernel: Callable[[Expr], Expr], line: Line) -> _Taps:
    """A tap beyond an edge adds its weight to the element at that edge."""

    def centre(k: Ix) -> Expr:
        at = line.pace * line.real(k) if line.corners else line.pace * (line.real(k) + 0.5) - 0.5
        return apply("max", at, 0) if radius == 1 else at

    def below(k: Ix) -> Expr:
        return apply("min", ex.cast(apply("floor", centre(k)), "int64"), line.source - 1)

    def place(k: Ix, step: int) -> Expr:
        return clamp(below(k) + step, 0, line.source - 1)

    starts = build.compute([line.target], "int64", lambda i: place(i[0], 1 - radius))
    counts = build.compute([line.target], "int64", lambda i: place(i[0], radius) + 1 - starts[i])

    def weight(i: Shape) -> Expr:
        past, total = clamp(centre(i[0]) - line.real(below(i[0])), 0, 1), line.real(0)
        for step in range(1 - radius, radius + 1):
            is_here = ex.eq(place(i[0], step), starts[i[0]] + i[1])
            total += select(is_here, kernel(abs(step - past)), 0)
        return total

    return _Taps(starts, counts, build.compute([line.target, 2 * radius], line.dtype, weight))


def _or_copied(line: Line, taps: _Taps) -> _Taps:
    """Eager leaves a dimension that keeps its size alone, which may be known only at run time."""

    def chosen(table: Buffer, copying: build.Element) -> Buffer:
        return build.like(table, lambda i: select(line.keeps_size, copying(i), table[i]))

    return _Taps(
        chosen(taps.starts, lambda i: i[0]),
        chosen(taps.counts, lambda _: 1),
        chosen(taps.weights, lambda i: line.real(ex.less(i[1], 1))),
    )


def _resized(x: Buffer, dim: int, taps: _Taps) -> Buffer:
    def element(i: Shape) -> Expr:
        start, count = (as_index(table[i[dim]]) for table in (taps.starts, taps.counts))
        return ex.reduce(
            "sum",
            taps.weights.shape[1:],
            lambda k: x[with_item(i, dim, start + k[0])] * taps.weights[i[dim], k[0]],
            [count],
        )

    return build.compute(with_item(x.shape, dim, taps.starts.numel), taps.weights.dtype, element)


def _in_fixed_point(x: Buffer, dim: int, taps: _Taps) -> Buffer:
    """The weights get as many bits as let the largest of them fit an int16."""
    largest = fold("max", taps.weights, [0, 1])[0, 0]

    def fits(k: Shape) -> Expr:
        unit = ex.cast(apply("shift_left", ex.expression(2), k[0]), "float64")
        return ex.cast(largest * unit + 0.5 < 2**15, "int32")

    bits = build.compute((), "int32", lambda _: ex.reduce("sum", [_MOST_BITS], fits))[()]
    one = apply("shift_left", 1, bits)

    def rounded(i: Shape) -> Expr:
        return taps.weights[i] * ex.cast(one, "float64") + apply("copysign", 0.5, taps.weights[i])

    weights = build.compute(taps.weights.shape, "int32", rounded)
    sums = _resized(build.converted(x, "int32"), dim, replace(taps, weights=weights))
    half = apply("shift_right", one, 1)
    return build.compute(
        sums.shape, "uint8", lambda i: clamp(apply("shift_right", sums[i] + half, bits), 0, 255)
    )


def spread(grad: Buffer, dim: int, size: Ix, taps: Any, counts: Buffer | None = None) -> Buffer:
    """Adds each element's gradient, by `taps.weights`, at each `taps.place` that it read.

    With `counts`, an element has only so many taps, and the others may lie beyond the line.
    """

    def place(i: Shape) -> Shape:
        at = taps.place(i[dim], i[-1])
        return with_item(i[:-1], dim, ix.minimum(at, size - 1) if counts else at)

    def share(i: Shape) -> Expr:
        part = grad[i[:-1]] * taps.weights[i[dim], i[-1]]
        return select(counts[i[dim]] > i[-1], part, 0) if counts else part

    zeros = build.compute(with_item(grad.shape, dim, size), taps.weights.dtype, lambda _: 0)
    extents = (*grad.shape, taps.weights.shape[1])
    return scattered(zeros, extents, [dim, grad.ndim], place, share, "sum")


def lines_of(
    source: Shape, target: Shape, dtype: str, corners: bool, factors: Any
) -> dict[int, Line]:
    """By dimension, in eager's order: from the last."""
    dims = reversed(range(2, len(source)))
    return {d: Line(source[d], target[d], corners, factors[d - 2], dtype) for d in dims}


def _lines(source: Shape, target: Shape, dtype: str, rest: Sequence[Any]) -> dict[int, Line]:
    if not ex.is_real(dtype) and dtype != "uint8":
        raise NotImplementedError(f"eager does not resize {dtype}")
    corners, *factors = rest
    real = "float64" if dtype == "uint8" else ex.computed_in(dtype)
    return lines_of(source, target, real, corners, factors)


def _resize(taps: Callable[[Line], _Taps], result: Result, x: Buffer, _: Any, *rest: Any) -> Buffer:
    for dim, line in _lines(x.shape, result.shape, x.dtype, rest).items():
        if line.source != line.target:
            resized = _in_fixed_point if x.dtype == "uint8" else _resized
            x = resized(x, dim, _or_copied(line, taps(line)))
    return x


def _resize_backward(
    taps: Callable[[Line], _Taps], result: Result, grad: Buffer, *rest: Any
) -> Buffer:
    for dim, line in _lines(result.shape, grad.shape, grad.dtype, rest[2:]).items():
        along = taps(line)
        grad = spread(grad, dim, line.source, along, along.counts)
    return grad


def resize_bytes(is_cubic: bool, result: Result, x: Buffer, *rest: Any) -> Buffer:
    radius, kernel = (2, partial(cubic, a=SHARPNESS)) if is_cubic else (1, lambda d: 1 - d)
    return _resize(partial(_plain, radius, kernel), result, x, None, *rest)


for _name, _taps in {
    "_upsample_bilinear2d_aa": partial(_antialiased, 1, lambda distance: 1 - distance),
    "_upsample_bicubic2d_aa": partial(_antialiased, 2, partial(cubic, a=-0.5)),
    "_upsample_lanczos2d_aa": partial(_antialiased, 3, _lanczos),
}.items():
    lowering(f"{_name}.default")(partial(_resize, _taps))
    lowering(f"{_name}_backward")(partial(_resize_backward, _taps))
