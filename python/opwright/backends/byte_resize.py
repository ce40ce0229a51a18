"""Tracing turns a resize of uint8 images into arithmetic that is often one level off eager's."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.nn import functional

from opwright.backends.nodes import aten

_OPERATORS = {
    "bilinear": aten.upsample_bilinear2d.default,
    "bicubic": aten.upsample_bicubic2d.default,
}


def _interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    traced = functional.interpolate(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
    if antialias or mode not in _OPERATORS:
        return traced
    given = None if recompute_scale_factor else scale_factor
    factors = given if isinstance(given, Sequence) else [given] * 2
    # torch takes the operator apart in place of recording its gradient, and bytes have none.
    with torch._C._AutoDispatchBelowAutograd():
        return _OPERATORS[mode](input, traced.shape[2:], bool(align_corners), *factors)


def _upsample_bilinear(input: Tensor, size: Any = None, scale_factor: Any = None) -> Tensor:
    return _interpolate(input, size, scale_factor, "bilinear", align_corners=True)


_STAND_INS: dict[Any, Callable[..., Tensor]] = {
    functional.interpolate: _interpolate,
    functional.upsample: _interpolate,
    functional.upsample_bilinear: _upsample_bilinear,
}


def keep_whole(gm: GraphModule) -> None:
    """Changes Dynamo's graph, so that such a resize reaches its lowering as one operator."""
    for function, stand_in in _STAND_INS.items():
        for node in gm.graph.find_nodes(op="call_function", target=function):
            result = node.meta.get("example_value")
            if result is not None and result.dtype == torch.uint8:
                node.target = stand_in
                gm.recompile()
