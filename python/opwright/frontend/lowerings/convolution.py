"""Convolutions and their gradients. All become 2-d ones, which the runtime and the catalogue have.

A transposed convolution is the gradient of a plain one's input.
"""

from collections.abc import Sequence
from typing import Any

from opwright.compiler import build, layers
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.catalogue import as_in_eager, call_operator
from opwright.frontend.lowerings.phases import by_phases
from opwright.frontend.lowerings.reductions import fold
from opwright.frontend.lowerings.registry import Result, lowering
from opwright.frontend.lowerings.views import padded
from opwright.frontend.lowerings.windows import Axis, overlapping, places, sliding


class _Layer:
    """A plain convolution from the shape `source`, as one of images.

    A line is an image of height 1. Of a volume, each plane of the result is an image, whose
    channels are those of all the planes that it reads.
    """

    def __init__(self, source: Shape, weight: Buffer, groups: Ix, *geometry: Sequence[Ix]) -> None:
        self.source, self.weight, self.groups = source, weight, groups
        self.axes = sliding(weight.ndim - 2, weight.shape[2:], *geometry)
        counts = (axis.count(size) for axis, size in zip(self.axes, source[2:], strict=True))
        self.target = (source[0], weight.shape[0], *counts)
        self.depth = self.axes[0] if weight.ndim == 5 else None
        self.plane = [Axis(1, 1, 0), *self.axes][-2:]
        self.geometry = {
            name: [getattr(axis, name) for axis in self.plane]
            for name in ("stride", "padding", "dilation")
        }

    def _flat(self, shape: Shape) -> Shape:
        """Of a volume, `shape` is [batch, planes, channels, taps, height, width]."""
        if self.depth:
            return (shape[0] * shape[1], shape[2] * shape[3], *shape[4:])
        return (*shape[:2], 1, shape[2]) if len(shape) == 3 else shape

    def _unfolded(self, shape: Shape, taps: Ix) -> Shape:
        return (shape[0], self.target[2], shape[1], taps, *shape[3:]) if self.depth else shape

    def _images(self, x: Buffer, depth: Axis | None) -> Buffer:
        if depth:
            whole = x
            x = build.compute(
                self._unfolded(x.shape, depth.taps),
                x.dtype,
                lambda i: padded(whole, (i[0], i[2], depth.place(i[1], i[3]), *i[4:]), 0),
            )
        return build.reshaped(x, self._flat(x.shape))

    def _operands(self, x: Buffer) -> dict[str, Any]:
        shape = self.weight.shape
        filters = build.reshaped(self.weight, self._flat((1, *shape) if self.depth else shape))
        images = self._images(x, self.depth)
        return {"x": images, "weight": filters, "groups": self.groups} | self.geometry

    def _memory(self, shape: Shape, like: Result | None) -> Buffer:
        if like and like.shape == shape:
            return as_in_eager(like)
        return build.fresh(shape, self.weight.dtype)

    def _is_static(self) -> bool:
        numbers = [self.groups, *(n for pair in self.geometry.values() for n in pair)]
        return all(isinstance(n, int) for n in numbers)

    def _can_pack(self, x: Buffer) -> bool:
        return self._is_static() and layers.can_pack(x, self.weight)

    def _cut_from_whole(self, y: Buffer, like: Result) -> Buffer:
        """Zeros in place of the windows that `y` lacks would make NaN of an infinite weight."""
        pairs = list(zip(y.shape[2:], self.axes, strict=True))
        sizes = [(n - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1 for n, axis in pairs]
        geometry = zip(*((axis.stride, 0, axis.dilation) for axis in self.axes), strict=True)
        layer = _Layer((*like.shape[:2], *sizes), self.weight, self.groups, *geometry)
        whole = layer.backward(layer.extended(y), _zeros(layer.source, y.dtype), [like, None, None])

        def element(i: Shape) -> Expr:
            at = (n + axis.padding for n, axis in zip(i[2:], self.axes, strict=True))
            return padded(whole[0], (*i[:2], *at), 0)

        return like.of(element)

    def transposed(self, y: Buffer, like: Result) -> Buffer:
        if list(map(ix.hint, self.target)) != list(map(ix.hint, y.shape)):
            return self._cut_from_whole(y, like)
        if self.depth or self.geometry["dilation"] != [1, 1] or not self._can_pack(y):
            blank = _zeros(like.shape, y.dtype)
            return self.backward(self.extended(y), blank, [like, None, None])[0]
        images, weight = (build.reshaped(b, self._flat(b.shape)) for b in (y, self.weight))
        x = by_phases(images, weight, ix.hint(self.groups), self.plane, self._flat(like.shape))
        return build.reshaped(x, like.shape)

    def forward(self, x: Buffer, bias: Buffer | None, like: Result) -> Buffer:
        unfolded, given = self._unfolded(self.target, 1), self._operands(x)
        pairs, shape = list(self.geometry.values()), self._flat(unfolded)
        is_worth_it = layers.can_pack_each_call(x, given["weight"], shape)
        if self._can_pack(x) or (is_worth_it and self._is_static()):
            groups = ix.hint(self.groups)
            y = layers.convolution(given["x"], given["weight"], bias, pairs, groups, shape)
        else:
            y = self._memory(shape, like)
            call_operator("conv2d", given | {"bias": bias}, [y])
        y = build.reshaped(y, unfolded)
        if not self.depth:
            return y
        return build.compute(self.target, y.dtype, lambda i: y[(i[0], i[2], i[1], 0, *i[3:])])

    def backward(self, grad: Buffer, x: Buffer, asked: Sequence[Result | None]) -> list[Any]:
        """The gradients of the input, the weight and the bias that are asked for."""
        given = self._operands(x)
        shapes = (given["x"].shape, given["weight"].shape, self.weight.shape[:1])
        made = [self._memory(s if a else (0,), a) for s, a in zip(shapes, asked, strict=True)]
        given |= {f"need_{n}": bool(a) for n, a in zip(("x", "weight", "bias"), asked, strict=True)}
        given["grad"] = self._images(grad, self.depth and Axis(1, 1, 0))
        given["bias"] = _zeros(shapes[2], x.dtype) if asked[2] else None
        call_operator("conv2d_backward", given, made)
        return [
            asked[0] and self._folded(made[0]),
            asked[1] and build.reshaped(made[1], self.weight.shape),
            asked[2] and made[2],
        ]

    def _folded(self, images: Buffer) -> Buffer:
        if not self.depth:
            return build.reshaped(images, self.source)
        parts = build.reshaped(images, self._unfolded(self.source, self.depth.taps))

        def element(i: Shape) -> Expr:
            return overlapping(
                self.axes[:1],
                i[2:3],
                self.target[2:3],
                lambda plane, tap: parts[(i[0], *plane, i[1], *tap, *i[3:])],
            )

        return build.compute(self.source, images.dtype, element)

    def extended(self, y: Buffer) -> Buffer:
        """An `output_padding` of a stride or more makes room for windows that `y` lacks."""
        return build.compute(self.target, y.dtype, lambda i: padded(y, i, 0))


def _zeros(shape: Shape, dtype: str) -> Buffer:
    """They take the memory of one."""
    zero = build.compute((), dtype, lambda _: 0, kept=True)
    return build.compute(shape, dtype, lambda _: zero[()])


def _by_sums(result: Result, x: Buffer, layer: _Layer, transposed: bool) -> Buffer:
    """For integers and empty operands."""
    weight, axes = layer.weight, layer.axes
    filters, depth = weight.shape[0] // layer.groups, weight.shape[1]

    def plain(i: Shape) -> Expr:
        def term(k: Shape) -> Expr:
            at = (i[0], i[1] // filters * depth + k[0], *places(axes, i[2:], k[1:]))
            return padded(x, at, 0) * weight[(i[1], *k)]

        return ex.reduce("sum", weight.shape[1:], term)

    def spread(i: Shape) -> Expr:
        def of_filter(k: Shape) -> Expr:
            n = i[1] // depth * filters + k[0]
            return overlapping(
                axes,
                i[2:],
                x.shape[2:],
                lambda at, tap: x[(i[0], n, *at)] * weight[(n, i[1] % depth, *tap)],
            )

        return ex.reduce("sum", [filters], of_filter)

    return result.of(spread if transposed else plain)


@lowering("convolution", "_convolution")
def _convolution(
    result: Result, x: Buffer, weight: Buffer, bias: Buffer | None, *rest: Any
) -> Buffer:
    *geometry, transposed, _, groups = rest[:6]
    if weight.ndim > 5 or any(other and other.dtype != x.dtype for other in (weight, bias)):
        raise NotImplementedError("it has over three dimensions, or its operands differ in dtype")
    layer = _Layer(result.shape if transposed else x.shape, weight, groups, *geometry)
    if not ex.is_real(x.dtype) or x.numel == 0:
        y = _by_sums(result, x, layer, transposed)
    elif transposed:
        y = layer.transposed(x, result)
    else:
        layer.target = result.shape  # the same sizes, as torch writes them
        return layer.forward(x, bias, result)
    return result.of(lambda i: y[i] + bias[i[1]]) if bias else y


@lowering("convolution_backward")
def _convolution_backward(
    results: list[Result | None], grad: Buffer, x: Buffer, weight: Buffer, _: Any, *rest: Any
) -> list[Buffer | None]:
    *geometry, transposed, _, groups, wanted = rest
    if weight.ndim > 5 or not ex.is_real(x.dtype):
        raise NotImplementedError("it has over three dimensions, or is of integers")
    asked = [result if want else None for result, want in zip(results, wanted, strict=True)]
    if x.numel == 0:
        return [result.of(lambda _: 0) if result else None for result in asked]
    layer = _Layer((grad if transposed else x).shape, weight, groups, *geometry)
    if not transposed:
        layer.target = grad.shape
        return layer.backward(grad, x, asked)
    of_x, of_weight, of_bias = asked
    made: list[Buffer | None] = [None] * 3
    if of_x:
        whole = layer.forward(grad, None, of_x)
        made[0] = of_x.of(lambda i: whole[i])
    if of_weight:
        made[1] = layer.backward(layer.extended(x), grad, [None, of_weight, None])[1]
    if of_bias:
        made[2] = build.reshaped(fold("sum", grad, [0, *range(2, grad.ndim)]), grad.shape[1:2])
    return made
