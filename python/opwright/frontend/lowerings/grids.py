"""Sampling of images and volumes at the points of a grid, and its gradients."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, Value, apply, as_index, select
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.pointwise import clamp
from opwright.frontend.lowerings.registry import Result, lowering, static
from opwright.frontend.lowerings.resampling import SHARPNESS, cubic
from opwright.frontend.lowerings.scatter import scattered

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)
_TAPS = {_LINEAR: 2, _NEAREST: 1, _CUBIC: 4}


@dataclass(frozen=True)
class _Taps:
    """Along one dimension, for each point and tap."""

    places: Buffer  # -1 is outside
    weights: Buffer
    slopes: Buffer  # of the weights, in the grid's coordinate


def _confined(
    at: Expr, size: Expr, padding: int, corners: bool, for_nan: Value
) -> tuple[Expr, Expr]:
    """A coordinate after padding, and its derivative. At a border, NaN becomes `for_nan`."""
    slope = ex.constant(1, at.dtype)
    if padding == _REFLECTION:
        low, span = (0.0, size - 1) if corners else (-0.5, size)
        reach = abs(at - low)
        rest = reach - apply("trunc", reach / (span * 2)) * (span * 2)
        slope = select((at < low) ^ (rest > span), -slope, slope)
        at = select(span > 0, apply("min", rest, span * 2 - rest) + low, 0)
    if padding != _ZEROS:
        slope = select((at > 0) & (at < size - 1), slope, 0)
        at = select(ex.is_nan(at), for_nan, clamp(at, 0, size - 1))
    return at, slope


def _cubic_slope(distance: Expr) -> Expr:
    a = SHARPNESS
    near = (3 * (a + 2) * distance - 2 * (a + 3)) * distance
    return select(distance < 1, near, (3 * a * distance - 10 * a) * distance + 8 * a)


def _taps(
    grid: Buffer, column: int, length: Ix, is_backward: bool, mode: int, padding: int, corners: bool
) -> _Taps:
    wide = ex.computed_in(grid.dtype)
    size = ex.expression(length, wide)
    scale = (size - 1 if corners else size) / 2
    # Eager's kernels for images and for volumes differ in their rounding, and in what NaN means.
    is_volume = grid.ndim == 5
    for_nan: Value = 0 if not is_volume else math.nan if is_backward else size - 1

    def tap(i: Shape) -> tuple[Expr, Expr, Expr]:
        moved, shift = grid[(*i[:-1], column)] + 1, 0 if corners else -0.5
        at = moved * scale + shift if is_volume else apply("fma", moved, scale, shift)
        step = ex.expression(i[-1], wide)
        if mode == _CUBIC:
            offset = at - apply("floor", at) - (step - 1)
            place, _ = _confined(apply("floor", at) + (step - 1), size, padding, corners, for_nan)
            slope = _cubic_slope(abs(offset)) * select(ex.less(i[-1], 2), scale, -scale)
            return place, cubic(abs(offset), SHARPNESS), slope
        at, slope = _confined(at, size, padding, corners, for_nan)
        if mode == _NEAREST:
            return apply("rint", at), ex.constant(1, wide), ex.constant(0, wide)
        part, is_first = at - apply("floor", at), ex.less(i[-1], 1)
        slope = select(is_first, -slope, slope) * scale
        return apply("floor", at) + step, select(is_first, 1 - part, part), slope

    def place(i: Shape) -> Expr:
        at = tap(i)[0]
        whole = ex.cast(select((at >= 0) & (at < size), at, -1), "int64")
        return clamp(whole, None, length - 1)

    shape = (*grid.shape[:-1], _TAPS[static(mode)])
    return _Taps(
        build.compute(shape, "int64", place, kept=True),
        build.compute(shape, wide, lambda i: tap(i)[1], kept=True),
        build.compute(shape, wide, lambda i: tap(i)[2]),
    )


class _Sampler:
    def __init__(self, x: Buffer, grid: Buffer, *options: Any) -> None:
        self.is_volume = x.ndim == 5
        # A grid lists the width's coordinate first.
        self.axes = [_taps(grid, x.ndim - 1 - d, x.shape[d], *options) for d in range(2, x.ndim)]
        self.extents = [axis.places.shape[-1] for axis in self.axes]

    def places(self, point: Shape, taps: Shape) -> list[Expr]:
        return [axis.places[(*point, k)] for axis, k in zip(self.axes, taps, strict=True)]

    def weighted(
        self,
        point: Shape,
        taps: Shape,
        value: Callable[[Shape], Expr],
        along: int | None = None,
        *,
        is_read: bool = True,
    ) -> Expr:
        """`value` at a tap times its weight, or that weight's slope `along` a dimension.

        Outside an image a 0 is read, and multiplied even by NaN. Outside a volume nothing is.
        """
        places = self.places(point, taps)
        factors = (
            (axis.slopes if d == along else axis.weights)[(*point, taps[d])]
            for d, axis in enumerate(self.axes)
        )
        inside = functools.reduce(operator.and_, (place >= 0 for place in places))
        found, weight = value(tuple(map(as_index, places))), functools.reduce(operator.mul, factors)
        if self.is_volume or not is_read:
            return ex.guard(inside, found * weight, 0)
        return ex.guard(inside, found, 0) * weight


@lowering("grid_sampler_2d", "grid_sampler_3d")
def _sample(result: Result, x: Buffer, grid: Buffer, *options: Any) -> Buffer:
    sampler = _Sampler(x, grid, False, *options)
    return result.of(
        lambda i: ex.reduce(
            "sum",
            sampler.extents,
            lambda k: sampler.weighted((i[0], *i[2:]), k, lambda at: x[(*i[:2], *at)]),
        )
    )


@lowering("grid_sampler_2d_backward", "grid_sampler_3d_backward")
def _sample_backward(
    results: Sequence[Result | None], grad: Buffer, x: Buffer, grid: Buffer, *options: Any
) -> list[Buffer]:
    sampler, rank = _Sampler(x, grid, True, *options[:3]), x.ndim - 2

    def place(i: Shape) -> Shape:
        places = sampler.places((i[0], *i[2:-rank]), i[-rank:])
        return (*i[:2], *(ix.maximum(as_index(at), 0) for at in places))

    def share(i: Shape) -> Expr:
        return sampler.weighted(
            (i[0], *i[2:-rank]), i[-rank:], lambda _: grad[i[:-rank]], is_read=False
        )

    extents = (*grad.shape, *sampler.extents)
    zeros = build.like(x, lambda _: 0)
    of_x = scattered(zeros, extents, range(2, len(extents)), place, share, "sum")

    if options[0] == _NEAREST:
        return [of_x, build.like(grid, lambda _: 0)]

    def slope(point: Shape, along: int) -> Expr:
        def term(k: Shape) -> Expr:
            row = (point[0], k[0])
            change = sampler.weighted(point, k[1:], lambda at: x[(*row, *at)], along)
            return grad[(*row, *point[1:])] * change

        return ex.reduce("sum", [x.shape[1], *sampler.extents], term)

    def of_grid(i: Shape) -> Expr:
        value = slope(i[:-1], 0)
        for d in range(1, rank):
            value = ex.guard(ex.less(i[-1], rank - d), slope(i[:-1], d), value)
        return value

    return [of_x, build.like(grid, of_grid)]
