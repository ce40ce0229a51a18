"""Windows that slide over the last dimensions of a tensor, for pooling, im2col and convolution."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.registry import Result, lowering
from opwright.frontend.lowerings.views import padded


@dataclass(frozen=True)
class Axis:
    taps: Ix
    stride: Ix
    padding: Ix
    dilation: Ix = 1

    def place(self, window: Ix, tap: Ix) -> Ix:
        """It may be in the padding."""
        return window * self.stride - self.padding + tap * self.dilation

    def count(self, size: Ix) -> Ix:
        """Of the windows that fit."""
        return (size + self.padding - 1 - self.place(0, self.taps - 1)) // self.stride + 1


def sliding(rank: int, *lists: Sequence[Ix]) -> list[Axis]:
    """In an operator's lists, one number serves every dimension. No stride means the window."""
    given = [list(values or lists[0]) for values in lists]
    return [Axis(*(values[d % len(values)] for values in given)) for d in range(rank)]


def places(axes: Sequence[Axis], window: Shape, tap: Shape) -> Shape:
    return tuple(axis.place(*pair) for axis, *pair in zip(axes, window, tap, strict=True))


def overlapping(
    axes: Sequence[Axis], at: Shape, counts: Shape, term: Callable[[Shape, Shape], Expr]
) -> Expr:
    """The sum of `term(window, tap)` over the taps that fall on `at`, of `counts` windows."""

    def candidate(steps: Shape) -> Expr:
        windows, taps, falls = [], [], ex.constant(True, "bool")
        for axis, place, count, step in zip(axes, at, counts, steps, strict=True):
            reach = place + axis.padding
            if axis.dilation == 1:
                window, tap = reach // axis.stride - step, reach % axis.stride + step * axis.stride
                if ix.exact_quotient(axis.taps, axis.stride) is None:
                    falls &= ex.less(tap, axis.taps)
            else:
                window, tap = (reach - step * axis.dilation) // axis.stride, step
                falls &= ex.less(place - axis.place(window, tap), 1)
            falls &= ex.within(window, count)
            windows.append(window)
            taps.append(tap)
        return ex.guard(falls, term(tuple(windows), tuple(taps)), 0)

    steps = [ix.ceil_div(a.taps, a.stride) if a.dilation == 1 else a.taps for a in axes]
    return ex.reduce("sum", steps, candidate)


def _columns(image: Shape, axes: Sequence[Axis]) -> Shape:
    """The shape of an image's columns, with no dimensions joined."""
    counts = (axis.count(size) for axis, size in zip(axes, image[-2:], strict=True))
    return (*image[:-2], *(axis.taps for axis in axes), *counts)


@lowering("im2col")
def _im2col(result: Result, x: Buffer, *geometry: Sequence[Ix]) -> Buffer:
    window, dilation, padding, stride = geometry
    axes = sliding(2, window, stride, padding, dilation)
    columns = build.compute(
        _columns(x.shape, axes),
        x.dtype,
        lambda i: padded(x, (*i[:-4], *places(axes, i[-2:], i[-4:-2])), 0),
    )
    return build.reshaped(columns, result.shape)


@lowering("col2im")
def _col2im(result: Result, x: Buffer, size: Shape, *geometry: Sequence[Ix]) -> Buffer:
    window, dilation, padding, stride = geometry
    axes = sliding(2, window, stride, padding, dilation)
    columns = build.reshaped(x, _columns(result.shape, axes))
    return result.of(
        lambda i: overlapping(
            axes, i[-2:], columns.shape[-2:], lambda at, tap: columns[(*i[:-2], *tap, *at)]
        )
    )
