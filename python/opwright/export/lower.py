"""Lowers a whole graph to one segment, or names all that stops it."""

import operator
from dataclasses import dataclass

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from opwright.export.capture import Argument
from opwright.export.errors import refuse
from opwright.export.trace import Traced
from opwright.frontend import nodes
from opwright.frontend.lowering import dtype_of
from opwright.frontend.nodes import aten, value_of
from opwright.frontend.segment import NeedsMemoryError, Segment

# What these assert is part of the interface, or among the conditions on the sizes.
SIZE_CHECKS = (
    aten._assert_tensor_metadata.default,
    aten._assert_scalar.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
)


@dataclass(frozen=True)
class Lowered:
    segment: Segment
    weights: dict[Node, Argument]


def _weights(traced: Traced) -> dict[Node, Argument]:
    found = {node: given for node, given in traced.arguments.items() if given.kind != "input"}
    for node in traced.module.graph.find_nodes(op="get_attr"):
        value = operator.attrgetter(node.target)(traced.module)
        if isinstance(value, torch.Tensor):
            found[node] = Argument("constant", node.name, value_of(node), value)
    return found


def _argument_problem(argument: Argument) -> str | None:
    try:
        if isinstance(argument.value, torch.Tensor):
            dtype_of(argument.value)
    except NotImplementedError as error:
        return f"{argument} ({error})"
    return None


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


def lower(traced: Traced, problems: list[str]) -> Lowered:
    """Refuses the model for `problems` too."""
    weights = _weights(traced)
    segment = Segment(weights.keys(), is_dense=True)
    found = list(filter(None, map(_argument_problem, traced.arguments.values())))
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
    refuse([*problems, *traced.problems, *found])
    segment.finish(list(traced.outputs.values()), None)
    return Lowered(segment, weights)
