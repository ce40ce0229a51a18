"""A transposed convolution as plain ones, whose weights can be packed.

With a stride of s, every sth element of the result meets the same taps. That phase is a convolution
of stride 1. Phases with as many taps as each other are the filters of one such convolution.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from opwright.compiler import build, layers
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.windows import Axis

# The padding here stands for terms that do not exist, and would make a NaN of such a weight.
_NOT_FINITE = (
    "a transposed convolution has a weight that is not finite, so it cannot be packed or exported. "
    "Mend the weight, or compile without pack_weights"
)


@dataclass(frozen=True)
class _Phases:
    first: int
    count: int
    taps: int
    stride: int

    def tap(self, phase: ix.Ix, step: ix.Ix) -> ix.Ix:
        return self.first + phase + (self.taps - 1 - step) * self.stride


def _phases(axis: Axis) -> list[_Phases]:
    stride = ix.hint(axis.stride)
    taps, longer = divmod(ix.hint(axis.taps), stride)
    both = _Phases(0, longer, taps + 1, stride), _Phases(longer, stride - longer, taps, stride)
    return [phases for phases in both if phases.count and phases.taps]


def _convolved(x: Buffer, weight: Buffer, groups: int, down: _Phases, across: _Phases) -> Buffer:
    """[batch, group, phase down, phase across, filter, height, width]"""
    depth, filters = x.shape[1] // groups, (groups, down.count, across.count, weight.shape[1])
    window = (down.taps, across.taps)

    def element(i: Shape) -> Expr:
        tap = weight[i[0] * depth + i[4], i[3], down.tap(i[1], i[5]), across.tap(i[2], i[6])]
        return ex.check(ex.is_finite(tap), tap, _NOT_FINITE)

    taps = build.compute((*filters, depth, *window), weight.dtype, element)
    taps = build.reshaped(taps, (ix.product(filters), depth, *window))
    padding = [n - 1 for n in window]
    sizes = [size + more for size, more in zip(x.shape[2:], padding, strict=True)]
    shape = (x.shape[0], taps.shape[0], *sizes)
    y = layers.convolution(x, taps, None, [(1, 1), padding, (1, 1)], groups, shape)
    return build.reshaped(y, (x.shape[0], *filters, *sizes))


def by_phases(x: Buffer, weight: Buffer, groups: int, axes: Sequence[Axis], shape: Shape) -> Buffer:
    """Of images, with constant strides and no dilation."""
    pairs = itertools.product(*map(_phases, axes))
    parts = {pair: _convolved(x, weight, groups, *pair) for pair in pairs}

    def element(i: Shape) -> Expr:
        group, channel = ix.unflatten(i[1], (groups, weight.shape[1]))
        reach = [at + axis.padding for at, axis in zip(i[2:], axes, strict=True)]
        value = ex.constant(0, x.dtype)
        for pair, part in parts.items():
            phase = [at % p.stride - p.first for at, p in zip(reach, pair, strict=True)]
            place = [at // p.stride for at, p in zip(reach, pair, strict=True)]
            inside = ex.constant(True, "bool")
            for at, size in zip((*phase, *place), (*part.shape[2:4], *part.shape[5:]), strict=True):
                inside &= ex.within(at, size)
            value = ex.guard(inside, part[(i[0], group, *phase, channel, *place)], value)
        return value

    return build.compute(shape, x.dtype, element)
