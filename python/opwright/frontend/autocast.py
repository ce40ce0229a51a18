"""Under CPU autocast the fused encoder layer returns the half type, but is traced as float32."""

from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

from opwright._torch.compat import fused_encoder_layer
from opwright.frontend.lowerings.transformer import encoder_layer


def _encoder_layer(x: Tensor, *rest: Any) -> Tensor:
    is_cast = x.is_cpu and not x.is_nested and torch.is_autocast_enabled("cpu")
    return (encoder_layer if is_cast else fused_encoder_layer)(x, *rest)


def open_encoder_layers(gm: GraphModule) -> None:
    """Changes Dynamo's graph, so that autocast sees the layer's operators when it is traced."""
    for module in gm.modules():
        if isinstance(module, GraphModule):
            for node in module.graph.find_nodes(op="call_function", target=fused_encoder_layer):
                node.target = _encoder_layer
                module.recompile()
