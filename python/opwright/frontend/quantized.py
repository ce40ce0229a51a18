"""Sends the linear layers of torchao's models to quantized_linear, before torchao expands them."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import GraphModule

from opwright.quantization import torchao
from opwright.registry import entries


def with_integer_products(gm: GraphModule, inputs: Sequence[Any]) -> GraphModule:
    """Of Dynamo's graph."""
    tensors = [*inputs, *gm.parameters()]
    if "quantized_linear" not in entries() or not any(map(torchao.is_torchao, tensors)):
        return gm
    torchao.panel_layout()
    gm = copy.copy(gm)
    gm.graph = copy.deepcopy(gm.graph)
    for node in gm.graph.nodes:
        if node.target in (torch.nn.functional.linear, torch.ops.aten.linear.default):
            node.target = torchao.linear
    gm.recompile()
    return gm
