"""Nearest, linear and cubic interpolation, and their gradients.

Each reads the elements that eager reads, even where their weight is 0, and rounds positions and
weights as eager does. That decides where a NaN goes, and whether an infinity becomes one.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, apply, as_index, select
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings import resampling
from opwright.frontend.lowerings.pointwise import clamp
from opwright.frontend.lowerings.registry import Result, lowering, with_item
from opwright.frontend.lowerings.resampling import SHARPNESS, Line, cubic, lines_of, resize_bytes
from opwright.frontend.lowerings.scatter import scattered

_SMALL_IMAGE = 128  # eager has another kernel for results whose height and width add up to no more


@dataclass(frozen=True)
class _Taps:
    """For each element of a line, and each of its taps."""

    places: Buffer
    weights: Buffer

    def place(self, k: Ix, tap: Ix) -> Ix:
        return as_index(self.places[k, tap])


def _table(line: Line, dtype: str, columns: Callable[[Ix], Sequence[Expr]], count: int) -> Buffer:
    def element(i: Shape) -> Expr:
        *others, value = columns(i[0])
        for tap, other in reversed(list(enumerate(others))):
            value = select(ex.less(tap, i[1]), value, other)
        return value

    return build.compute([line.target, count], dtype, element, kept=True)


def _split(line: Line, at: Expr) -> tuple[Expr, Expr]:
    """The element at or before a position, and how far past that it is."""
    below = apply("min", _floor(at), line.source - 1)
    return below, clamp(at - line.real(below), 0, 1)


def _floor(at: Expr) -> Expr:
    """Eager takes it in float32, whatever the dtype."""
    return ex.cast(apply("floor", ex.cast(at, "float32")), "int64")


def _position(line: Line, k: Ix) -> Expr:
    if line.corners:
        return line.pace * line.real(k)
    return apply("fma", line.pace, line.real(k) + 0.5, -0.5)


def _linear(line: Line) -> _Taps:
    def split(k: Ix) -> tuple[Expr, Expr]:
        return _split(line, apply("max", _position(line, k), 0))

    def places(k: Ix) -> list[Expr]:
        below, own = split(k)[0], ex.expression(k)
        both = (below, apply("min", below + 1, line.source - 1))
        return [select(line.keeps_size, own, place) for place in both]

    def weights(k: Ix) -> list[Expr]:
        past = select(line.keeps_size, 0, split(k)[1])
        return [1 - past, past]

    return _Taps(_table(line, "int64", places, 2), _table(line, line.dtype, weights, 2))


def _cubic(line: Line) -> _Taps:
    def places(k: Ix) -> list[Expr]:
        below = _split(line, _position(line, k))[0]
        return [clamp(below + step, 0, line.source - 1) for step in range(-1, 3)]

    def weights(k: Ix) -> list[Expr]:
        past = _split(line, _position(line, k))[1]
        return [cubic(d, SHARPNESS, fused=False) for d in (past + 1, past, 1 - past, 1 - past + 1)]

    return _Taps(_table(line, "int64", places, 4), _table(line, line.dtype, weights, 4))


def _has_direct_kernel(result: Result, x: Buffer) -> Expr:
    """Eager has a general kernel, and one for channels-last and for small images."""
    layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(x.ndim)
    is_last = bool(layout) and result.given[0].is_contiguous(memory_format=layout)
    is_small = ex.less(ix.total(result.shape[2:]), _SMALL_IMAGE + 1) & (x.ndim == 4)
    return (ex.less(3, x.shape[1]) & is_last) | is_small


def _with_zeros_of(dtype: str, is_direct: Expr, taps: _Taps) -> _Taps:
    """The general kernel keeps linear weights in the half type, where some become 0."""

    def weight(i: Shape) -> Expr:
        past = ex.cast(taps.weights[i[0], 1], dtype)
        return select(
            ~is_direct & (ex.eq(past, 0) | ex.eq(past, 1)),
            ex.cast(ex.eq(past, i[1]), past.dtype),
            taps.weights[i],
        )

    return _Taps(taps.places, build.like(taps.weights, weight))


def _mixed(value: build.Element, dim: int, taps: _Taps, i: Shape) -> Expr:
    terms = (
        taps.weights[i[dim], tap] * value(with_item(i, dim, taps.place(i[dim], tap)))
        for tap in range(ix.hint(taps.places.shape[1]))
    )
    return functools.reduce(operator.add, terms)


def _interpolate(
    taps: Callable[[Line], _Taps], result: Result, x: Buffer, _: Any, corners: bool, *factors: Any
) -> Buffer:
    if x.dtype == "uint8" and x.ndim == 4:
        return resize_bytes(taps is _cubic, result, x, corners, *factors)
    if not ex.is_real(x.dtype):
        raise NotImplementedError(f"eager does not resize {x.dtype}")
    wide, shape = ex.computed_in(x.dtype), x.shape
    value: build.Element = x.__getitem__
    for dim, line in lines_of(x.shape, result.shape, wide, corners, factors).items():
        along = taps(line)
        if taps is _linear and x.dtype in ex.HALVES:
            along = _with_zeros_of(x.dtype, _has_direct_kernel(result, x), along)
        # What the later dimensions gave is stored if this one would compute it more than once.
        if ix.hint(line.target * along.places.shape[1]) > ix.hint(line.source):
            value = build.compute(shape, wide, value).__getitem__
        value = partial(_mixed, value, dim, along)
        shape = with_item(shape, dim, line.target)
    return result.of(value)


def _interpolate_backward(
    taps: Callable[[Line], _Taps], result: Result, grad: Buffer, *rest: Any
) -> Buffer:
    lines = lines_of(result.shape, grad.shape, ex.computed_in(grad.dtype), rest[2], rest[3:])
    back = grad
    for dim, line in reversed(lines.items()):
        back = resampling.spread(back, dim, line.source, taps(line))
    if taps is _linear:
        return back
    is_copy = functools.reduce(operator.and_, (line.keeps_size for line in lines.values()))
    return result.of(lambda i: ex.guard(is_copy, grad[i], back[i]))


for _name, _taps in {
    "upsample_linear1d": _linear,
    "upsample_bilinear2d": _linear,
    "upsample_trilinear3d": _linear,
    "upsample_bicubic2d": _cubic,
}.items():
    lowering(f"{_name}.default")(partial(_interpolate, _taps))
    lowering(f"{_name}_backward.default")(partial(_interpolate_backward, _taps))


def _nearest_places(line: Line, is_exact: bool, is_direct: Expr) -> Buffer:
    """Eager has a direct rule, and one that goes by positions as linear interpolation does."""
    single = Line(line.source, line.target, False, line.factor, "float32")

    def direct(k: Ix) -> Expr:
        if is_exact:
            return _floor(single.pace * (single.real(k) + 0.5))
        halved = select(ex.eq(line.target, 2 * line.source), k // 2, _floor(single.pace * k))
        return select(line.keeps_size, k, halved)

    def by_position(k: Ix) -> Expr:
        if is_exact:
            return _floor(ex.cast(apply("max", _position(line, k), 0), "float64") + 0.5)
        return _floor(line.pace * k)

    def place(i: Shape) -> Expr:
        return apply("min", select(is_direct, direct(i[0]), by_position(i[0])), line.source - 1)

    return build.compute([line.target], "int64", place, kept=True)


def _looked_up(tables: Sequence[Buffer], i: Shape) -> Shape:
    return (*i[:2], *(as_index(table[k]) for table, k in zip(tables, i[2:], strict=True)))


def _nearest(is_exact: bool, result: Result, x: Buffer, _: Any, *factors: Any) -> Buffer:
    is_direct = _has_direct_kernel(result, x)
    real = "float64" if x.dtype == "float64" else "float32"
    lines = reversed(lines_of(x.shape, result.shape, real, False, factors).values())
    tables = [_nearest_places(line, is_exact, is_direct) for line in lines]
    return result.of(lambda i: x[_looked_up(tables, i)])


def _nearest_backward(is_exact: bool, result: Result, grad: Buffer, *rest: Any) -> Buffer:
    lines = reversed(lines_of(result.shape, grad.shape, "float32", False, rest[2:]).values())
    tables = [_nearest_places(line, is_exact, ex.constant(True, "bool")) for line in lines]
    zeros, place = result.of(lambda _: 0), partial(_looked_up, tables)
    return scattered(zeros, grad.shape, range(2, grad.ndim), place, lambda i: grad[i], "sum")


for _rank in (1, 2, 3):
    for _name, _is_exact in (("upsample_nearest", False), ("_upsample_nearest_exact", True)):
        lowering(f"{_name}{_rank}d.default")(partial(_nearest, _is_exact))
        lowering(f"{_name}{_rank}d_backward.default")(partial(_nearest_backward, _is_exact))
