"""Lowers a whole graph to one segment, or names all that stops it."""

import operator

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from opwright.export.errors import ExportError, refusal
from opwright.export.trace import Traced
from opwright.frontend import nodes
from opwright.frontend.lowering import dtype_of
from opwright.frontend.nodes import aten, value_of
from opwright.frontend.segment import NeedsMemoryError, Segment

# What these assert is part of the interface, or among the conditions on the sizes.
SIZE_CHECKS = (aten._assert_tensor_metadata.default, *nodes.SIZE_CHECKS)


def _add(segment: Segment, node: Node, surrounded: set[Node]) -> None:
    if node in surrounded:
        raise NotImplementedError(nodes.SURROUNDED)
    if nodes.is_draw(node.target):
        raise NotImplementedError("it is random; if it is a dropout, call model.eval()")
    given = [value_of(argument) for argument in node.all_input_nodes]
    try:
        is_new = not set(free_unbacked_symbols(value_of(node))) <= set(free_unbacked_symbols(given))
    except AssertionError:  # an argument is a subgraph
        is_new = False
    if is_new or node.target is aten._local_scalar_dense.default:
        raise NotImplementedError("it makes a size or a number that depends on data")
    segment.add(node)


def _add_changes(segment: Segment, traced: Traced) -> None:
    """The traced graph stays functional, so that running it changes nothing."""
    graph = traced.module.graph
    with graph.inserting_before(graph.output_node()):
        copies = [graph.call_function(aten.copy_.default, pair) for pair in traced.changes.items()]
    try:
        segment.add_writes(copies)
    except (NotImplementedError, NeedsMemoryError):
        changed = ", ".join(map(str, traced.changed))
        raise ExportError(f"the model changes {changed} through a view that C lacks") from None
    for node in copies:
        graph.erase_node(node)


def lower(traced: Traced, problems: list[str], pack_weights: bool) -> Segment:
    """Refuses the model for `problems` too."""
    segment, found = Segment(traced.weights.keys() if pack_weights else (), is_dense=True), []
    for argument in traced.arguments.values():
        try:
            if isinstance(argument.value, torch.Tensor):
                dtype_of(argument.value)
        except NotImplementedError as error:
            found.append(f"{argument} ({error})")
    surrounded = nodes.with_surroundings(traced.module.graph)
    for node in traced.module.graph.nodes:
        is_lazy = nodes.is_number(node) or node.target is operator.getitem
        if node.op == "call_function" and not is_lazy and node.target not in SIZE_CHECKS:
            try:
                _add(segment, node, surrounded)
            except NotImplementedError as error:
                found.append(f"{node.target} ({error})")
            except NeedsMemoryError:
                assert found, "only a view that was refused needs memory"
    if reasons := dict.fromkeys([*problems, *traced.problems, *found]):
        raise refusal(reasons)
    _add_changes(segment, traced)
    segment.finish(list(traced.outputs.values()), None)
    return segment
