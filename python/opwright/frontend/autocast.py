"""Under CPU autocast the fused encoder layer returns the half type, but is traced as float32."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from opwright._torch.compat import fused_encoder_layer
from opwright.frontend.lowerings.transformer import encoder_layer
from opwright.frontend.nodes import aten

# As Dynamo and torch.export call it.
_FUSED = (fused_encoder_layer, aten._transformer_encoder_layer_fwd.default)


def _encoder_layer(x: Tensor, *rest: Any) -> Tensor:
    is_cast = x.is_cpu and not x.is_nested and torch.is_autocast_enabled("cpu")
    return (encoder_layer if is_cast else fused_encoder_layer)(x, *rest)


def _call(module: GraphModule, node: Node, target: Any) -> None:
    node.target = target
    module.recompile()


@contextlib.contextmanager
def with_open_encoder_layers(gm: GraphModule) -> Iterator[None]:
    """Changes the graph for a while, so that autocast sees the layer's operators in a trace."""
    with contextlib.ExitStack() as restore:
        for module in (module for module in gm.modules() if isinstance(module, GraphModule)):
            for node in (node for node in module.graph.nodes if node.target in _FUSED):
                restore.callback(_call, module, node, node.target)
                _call(module, node, _encoder_layer)
        yield
