"""Convolutions and their gradients."""

from collections.abc import Sequence
from typing import Any

from opwright.backends.lowerings.catalogue import as_in_eager, call_operator
from opwright.backends.lowerings.registry import Result, lowering, static
from opwright.compiler import build, layers
from opwright.compiler import expr as ex
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape


def _planar(shape: Shape) -> Shape:
    """A line is an image of height 1."""
    return (*shape[:2], 1, shape[2]) if len(shape) == 3 else shape


def _image(x: Buffer) -> Buffer:
    return build.reshaped(x, _planar(x.shape))


def _geometry(rank: int, *lists: Sequence[Ix]) -> dict[str, Any]:
    names = {"stride": 1, "padding": 0, "dilation": 1}
    return {
        name: [unit if rank == 3 else static(given[0]), static(given[-1])]
        for (name, unit), given in zip(names.items(), lists, strict=True)
    }


def _memory(result: Result) -> Buffer:
    is_line = len(result.shape) == 3
    return build.fresh(_planar(result.shape), result.dtype) if is_line else as_in_eager(result)


@lowering("convolution")
def _convolution(
    result: Result,
    x: Buffer,
    weight: Buffer,
    bias: Buffer | None,
    stride: Sequence[Ix],
    padding: Sequence[Ix],
    dilation: Sequence[Ix],
    transposed: bool,
    output_padding: Sequence[Ix],
    groups: int,
) -> Buffer:
    if transposed or x.ndim > 4 or not ex.is_real(x.dtype):
        raise NotImplementedError("it is transposed, 3-d or of integers")
    geometry = _geometry(x.ndim, stride, padding, dilation)
    if layers.can_pack(x, weight):
        pairs, shape = list(geometry.values()), _planar(result.shape)
        y = layers.convolution(_image(x), _image(weight), bias, pairs, static(groups), shape)
    else:
        y = _memory(result)
        arguments = {"x": _image(x), "weight": _image(weight), "bias": bias, "groups": groups}
        call_operator("conv2d", arguments | geometry, [y])
    return build.reshaped(y, result.shape)


@lowering("convolution_backward")
def _convolution_backward(
    results: list[Result | None],
    grad: Buffer,
    x: Buffer,
    weight: Buffer,
    bias_sizes: Any,
    stride: Sequence[Ix],
    padding: Sequence[Ix],
    dilation: Sequence[Ix],
    transposed: bool,
    output_padding: Sequence[Ix],
    groups: int,
    wanted: Sequence[bool],
) -> list[Buffer | None]:
    if transposed or x.ndim > 4:
        raise NotImplementedError("it is transposed or 3-d")
    asked = [result if want else None for result, want in zip(results, wanted, strict=True)]
    made = [_memory(result) if result else build.fresh([0], x.dtype) for result in asked]
    bias = build.compute(weight.shape[:1], x.dtype, lambda _: 0) if asked[2] else None
    arguments = {"grad": _image(grad), "x": _image(x), "weight": _image(weight), "bias": bias}
    needs = dict(zip(("need_x", "need_weight", "need_bias"), map(bool, asked), strict=True))
    geometry = _geometry(x.ndim, stride, padding, dilation)
    call_operator("conv2d_backward", arguments | geometry | needs | {"groups": groups}, made)
    return [
        result and build.reshaped(y, result.shape) for y, result in zip(made, asked, strict=True)
    ]
