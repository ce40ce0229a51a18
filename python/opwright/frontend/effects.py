"""Tracing orders operators that may raise by handing a token on. Our steps keep their order."""

from collections.abc import Callable
from typing import Any

from torch.fx import Graph, has_side_effect

from opwright._torch.compat import with_effects
from opwright.frontend.nodes import aten, value_of

# torch 2.10 gives it no token, and would drop it as dead code: a singular matrix would not raise.
has_side_effect(aten._linalg_check_errors.default)


def call_plainly(graph: Graph, is_chosen: Callable[[Any], object]) -> None:
    """Calls each chosen operator without a token, which goes straight to the next one."""
    for node in list(graph.find_nodes(op="call_function", target=with_effects)):
        token, op, *arguments = node.args
        if not is_chosen(op):
            continue
        results = value_of(node)[1:]
        with graph.inserting_before(node):
            plain = graph.call_function(op, tuple(arguments), node.kwargs)
        plain.meta["val"] = results[0] if len(results) == 1 else results
        for part in list(node.users):
            position: Any = part.args[1]
            if position and len(results) > 1:
                part.args = (plain, position - 1)
            else:
                part.replace_all_uses_with(plain if position else token)
                graph.erase_node(part)
        graph.erase_node(node)
