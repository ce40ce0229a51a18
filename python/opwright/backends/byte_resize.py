"""Tracing turns a resize of uint8 images into arithmetic that is often one level off eager's."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.nn import functional

from opwright.backends.nodes import aten, value_of

_OPERATORS = {"bilinear": aten.upsample_bilinear2d, "bicubic": aten.upsample_bicubic2d}


def _whole(operator: Any, *args: Any, **kwargs: Any) -> Any:
    # torch takes the operator apart in place of recording its gradient, and bytes have none.
    with torch._C._AutoDispatchBelowAutograd():
        return operator.default(*args, **kwargs)


def _by_size_or_factors(
    operator: Any, input: Tensor, output_size: Any, align_corners: bool, scale_factors: Any
) -> Any:
    size = operator.vec(input, output_size, align_corners, scale_factors).shape[2:]
    return _whole(operator, input, size, align_corners, *scale_factors or ())


def _interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Any:
    traced = functional.interpolate(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
    if antialias or mode not in _OPERATORS:
        return traced
    given = None if recompute_scale_factor else scale_factor
    factors = given if isinstance(given, Sequence) else [given] * 2
    return _whole(_OPERATORS[mode], input, traced.shape[2:], bool(align_corners), *factors)


def _upsample_bilinear(input: Tensor, size: Any = None, scale_factor: Any = None) -> Any:
    return _interpolate(input, size, scale_factor, "bilinear", align_corners=True)


def _calling(function: Callable[..., Any], operator: Any) -> Callable[..., Any]:
    """FX prints a call only to a plain function."""

    def resize(*args: Any, **kwargs: Any) -> Any:
        return function(operator, *args, **kwargs)

    return resize


# Dynamo records Python's functions, and torch.export the operators that they call.
_STAND_INS: dict[Any, Callable[..., Any]] = {
    functional.interpolate: _interpolate,
    functional.upsample: _interpolate,
    functional.upsample_bilinear: _upsample_bilinear,
    **{op.default: _calling(_whole, op) for op in _OPERATORS.values()},
    **{op.vec: _calling(_by_size_or_factors, op) for op in _OPERATORS.values()},
}


def find(gm: GraphModule) -> list[Node]:
    """Such resizes, in subgraphs too: torch.export makes one of a `no_grad` block."""
    graphs = [module.graph for module in gm.modules() if isinstance(module, GraphModule)]
    return [
        node
        for graph in graphs
        for function in _STAND_INS
        for node in graph.find_nodes(op="call_function", target=function)
        if getattr(node.meta.get("example_value", value_of(node)), "dtype", None) == torch.uint8
    ]


def keep_whole(gm: GraphModule) -> None:
    """Changes the graph before it is traced, so that each reaches its lowering as one operator."""
    for node in find(gm):
        node.target = _STAND_INS[node.target]
        assert node.graph.owning_module
        node.graph.owning_module.recompile()
