"""A checkpoint computes its part again in the backward pass, with the generator's earlier state."""

from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from opwright._torch.compat import detect_fake_mode
from opwright.frontend.nodes import REPLAYS, aten, value_of

# It is tagged as random, but on the CPU it takes no dropout.
_ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu.default


def _without_state(graph: Graph, node: Node, plain: Node) -> None:
    for part in list(node.users):
        if part.args[1]:
            part.replace_all_uses_with(plain)
            graph.erase_node(part)
        else:
            part.target, part.args = aten.empty.memory_format, ([0],)
            part.kwargs = {"dtype": torch.uint8, "device": torch.device("cpu")}


def simplify_replays(graph: Graph) -> None:
    """Gives them the fake results that tracing left out, and calls attention plainly."""
    for node in [node for node in graph.nodes if node.target in REPLAYS]:
        saves = node.target is REPLAYS[0]
        op: Any
        op, *arguments = node.args if saves else node.args[1:]
        args, kwargs = map_arg((arguments, node.kwargs), value_of)
        fake_mode = detect_fake_mode([value_of(given) for given in node.all_input_nodes])
        assert fake_mode
        with fake_mode:
            result = op(*args, **kwargs)
        if op is not _ATTENTION:
            node.meta.setdefault("val", (None, result) if saves else result)
            continue
        with graph.inserting_before(node):
            plain = graph.call_function(op, tuple(arguments), node.kwargs)
        plain.meta["val"] = result
        if saves:
            _without_state(graph, node, plain)
        node.replace_all_uses_with(plain)
        graph.erase_node(node)
