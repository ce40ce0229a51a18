"""Results that are views of a mutated input, in a graph without gradients.

Tracing makes them views of the input's new value. torch then makes them again from the input: by
replaying the views, or where it cannot, with the strides and offset that they have.
"""

import operator
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from opwright._torch.compat import functorch_config
from opwright.frontend.nodes import aten, is_view


def without_wrong_replays(inputs: Sequence[Any]) -> AbstractContextManager[None]:
    """AOTAutograd replays views on the wrong base if mutated inputs share memory."""
    tensors = [x for x in inputs if isinstance(x, torch.Tensor)]
    is_training = torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
    plain = [x for x in tensors if type(x) is torch.Tensor and x.layout == torch.strided]
    if is_training or len({x.untyped_storage() for x in plain}) == len(plain):
        return nullcontext()
    return functorch_config.patch(view_replay_for_aliased_outputs=False)


def view_the_inputs(graph: Graph) -> None:
    """So each has the right strides and offset, and the new value needs no memory of its own."""
    copies = graph.find_nodes(op="call_function", target=aten.copy_.default)
    inputs = {node.args[1]: node.all_input_nodes[0] for node in copies}
    output = graph.output_node()

    def moved(result: Node) -> Node:
        chain = [result]
        while chain[-1] not in inputs:
            if not (is_view(chain[-1].target) or chain[-1].target is operator.getitem):
                return result
            chain.append(chain[-1].all_input_nodes[0])
        base = inputs[chain.pop()]
        with graph.inserting_before(output):
            for view in reversed(chain):
                made = graph.node_copy(view)
                made.update_arg(0, base)
                base = made
        return base

    output.args = map_arg(output.args, moved)
