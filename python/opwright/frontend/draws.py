"""A draw whose result is unused still advances the generator, as it does in eager."""

import operator
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.fx import GraphModule, Node

from opwright._torch.compat import default_partition, inductor_config, tree_leaves
from opwright.frontend.nodes import value_of


def kept() -> AbstractContextManager[None]:
    """With any backend, this setting of Inductor's decides whether tracing drops such a draw."""
    return inductor_config.patch(fallback_random=True)


def _is_random(node: Node) -> bool:
    tags = getattr(node.target, "tags", ())
    return torch.Tag.nondeterministic_seeded in tags and value_of(node) is not None


def _a_result_of(node: Node) -> Node:
    if isinstance(value_of(node), torch.Tensor):
        return node
    with node.graph.inserting_after(node):
        first = node.graph.call_function(operator.getitem, (node, 0))
    first.meta = node.meta | {"val": value_of(node)[0]}
    return first


def _splice(gm: GraphModule, start: int, count: int, new: Sequence[Node] = ()) -> None:
    """Replaces `count` of the graph's results, and their descriptions."""
    output = gm.graph.output_node()
    results = tree_leaves(output.args)
    output.args = ([*results[:start], *new, *results[start + count :]],)
    if (notes := output.meta.get("desc")) is not None:
        output.meta["desc"] = [*notes[:start], *[None] * len(new), *notes[start + count :]]
    gm.recompile()


def partition(
    joint: GraphModule, inputs: Any, *, num_fwd_outputs: int, **settings: Any
) -> tuple[GraphModule, GraphModule]:
    """torch splits a training graph by what the results need, so such draws pose as results."""
    used = {joint.graph.output_node()}
    for node in reversed(joint.graph.nodes):
        if not used.isdisjoint(node.users):
            used.add(node)
    unused = [_a_result_of(n) for n in joint.graph.nodes if _is_random(n) and n not in used]

    def split(count: int) -> tuple[GraphModule, GraphModule]:
        # Each half starts as a copy of the whole, and must lose the other's draws.
        with inductor_config.patch(fallback_random=False):
            return default_partition(joint, inputs, num_fwd_outputs=count, **settings)

    if not unused:
        return split(num_fwd_outputs)
    late = [node for node in unused if "is_backward" in node.meta.get("partitioner_tag", "")]
    early = [node for node in unused if node not in late]
    _splice(joint, num_fwd_outputs, 0, [*early, *late])
    forward, backward = split(num_fwd_outputs + len(early))
    _splice(forward, num_fwd_outputs, len(early))
    _splice(backward, 0, len(late))
    return forward, backward
