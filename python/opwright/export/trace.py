"""Traces an exported program again, to the functional ATen graph that the backend also gets."""

import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch.export.graph_signature import InputKind
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP

from opwright._torch.compat import FakeTensorMode, aot_export_module, guards_of
from opwright.export.capture import Argument, Captured
from opwright.export.dimensions import Dimensions, expression
from opwright.export.errors import ExportError
from opwright.frontend.effects import call_plainly
from opwright.frontend.nodes import aten, is_draw, value_of
from opwright.frontend.outer import as_pairs
from opwright.frontend.preparation import preparing
from opwright.frontend.rewrites import REWRITES
from opwright.frontend.substitution.trace import Substitution
from opwright.registry import FOREIGN

_NUMBERS: dict[torch.dtype, Any] = {
    torch.bool: (bool, torch.SymBool),
    torch.int64: (int, torch.SymInt),
    torch.float64: (float, torch.SymFloat),
}


@dataclass(frozen=True)
class Traced:
    module: GraphModule
    arguments: dict[Node, Argument]  # by placeholder
    weights: dict[
        Node, Argument
    ]  # those that are neither inputs nor changed, and the graph's own constants
    outputs: dict[int, Node]  # by position among the model's; None and strings are left out
    # The new value of each placeholder that is changed in place. The module returns them first.
    changes: dict[Node, Node]
    conditions: list[sympy.Basic]  # on the sizes
    problems: list[str]

    @property
    def changed(self) -> list[Argument]:
        return [self.arguments[node] for node in self.changes]


def as_tensor(output: Any) -> torch.Tensor | None:
    """A number that a model returns becomes a tensor with no dimensions, and complex ones pairs."""
    for dtype, kinds in _NUMBERS.items():
        if isinstance(output, kinds):
            return torch.scalar_tensor(output, dtype=dtype)
    return as_pairs(output) if isinstance(output, torch.Tensor) else None


def blank(like: Any, size: Callable[[Any], Any]) -> Any:
    """Its dimensions keep their order in memory, on which the graph's views depend."""
    if not isinstance(like, torch.Tensor):
        return size(like)
    if like.layout != torch.strided:
        raise ExportError(f"an input or a weight has the layout {like.layout}; supported: strided")
    hints = [stride if isinstance(stride, int) else stride.node.hint for stride in like.stride()]
    order = sorted(range(like.ndim), key=lambda d: -(hints[d] or 0))
    order = order if all(hints) and not like.is_contiguous() else sorted(order)
    shape = [size(n) for n in like.shape]
    return torch.empty_permuted(shape, order, dtype=like.dtype, device=like.device)


def laid_out(value: Any, like: Any, size: Callable[[Any], Any]) -> Any:
    """`value`, with the order in memory that a graph's placeholder `like` was traced with."""
    if not isinstance(like, torch.Tensor):
        return value
    empty = blank(like, size)
    return value.detach() if value.stride() == empty.stride() else empty.copy_(value.detach())


def assume_guards(captured: Captured, values: Sequence[Any]) -> None:
    """Replays what Python's control flow assumed about the sizes, which the graph does not show."""
    program = captured.program
    flat = [v for v, a in zip(values, captured.arguments, strict=True) if a.kind == "input"]
    args, kwargs = program.call_spec.in_spec.unflatten(flat)
    signature: Any = program.module_call_graph[0].signature
    scope = {"flat_args": flat, **dict(zip(signature.forward_arg_names or (), args, strict=False))}
    for name, value in list(scope.items()):
        if starred := re.fullmatch(r"(\w+)_(\d+)", name):  # an item of *args
            items = scope.setdefault(starred[1], {})
            if isinstance(items, dict):
                items.setdefault(int(starred[2]), value)
    known = {
        **SYMPY_INTERP,
        "math": math,
        "inf": math.inf,
        "L": {"kwargs": kwargs, **scope, **kwargs},
    }
    for guard in guards_of(program):
        try:
            holds = bool(eval(guard, known))
        except (LookupError, NameError, AttributeError, TypeError) as error:
            raise ExportError(f"the program assumes {guard}, which C cannot check") from error
        if not holds:
            raise ExportError(f"the program assumes {guard}, which the example does not satisfy")


def _returned_changes(captured: Captured) -> dict[int, int]:
    """A program that is functional already returns new values: by result, the argument of each."""
    signature = captured.program.graph_signature
    places = {
        spec.arg.name if spec.kind == InputKind.USER_INPUT else spec.target: k
        for k, spec in enumerate(signature.input_specs)
    }
    specs = enumerate(signature.output_specs)
    return {k: places[spec.target] for k, spec in specs if spec.kind.name.endswith("MUTATION")}


def _refused_changes(changes: dict[Node, Node], arguments: dict[Node, Argument]) -> Iterator[str]:
    def memory(node: Node) -> Any:
        argument = arguments[node]
        return argument.kind != "input" and argument.value.untyped_storage().data_ptr()

    used = [node for node in arguments if node.users or node in changes]
    for node, value in changes.items():
        argument = arguments[node]
        source = value.args[0] if value.target is operator.getitem else value
        if "batch_norm" in str(getattr(source, "target", "")) and argument.kind == "buffer":
            yield f"the model updates a norm's statistics, {argument}. Call model.eval()"
        for other in used if memory(node) else ():
            if other is not node and memory(other) == memory(node):
                yield (
                    f"the model changes {argument}, which shares memory with {arguments[other]}. "
                    "Give each its own"
                )


def _without_tokens(graph: Graph, count: int) -> None:
    output = graph.output_node()
    output.args = (output.args[0][count:],)  # type: ignore[index]
    call_plainly(graph, lambda _: True)
    for token in graph.find_nodes(op="placeholder")[:count]:
        graph.erase_node(token)


def _without_unused_draws(graph: Graph) -> None:
    """They only advance torch's generator, which C does not have."""
    calls = (node for node in graph.nodes if node.op == "call_function")
    droppable = {node for node in calls if node.users or is_draw(node.target)}
    graph.eliminate_dead_code(lambda node: node not in droppable)


def trace(captured: Captured, dimensions: Dimensions) -> Traced:
    exported, env = captured.program.graph_module, dimensions.env
    with FakeTensorMode(shape_env=env, allow_non_fake_inputs=True):
        values = [
            blank(a.traced, dimensions.adopt) if a.is_variable else a.value
            for a in captured.arguments
        ]
        assume_guards(captured, values)
    conditions = [*dimensions.conditions, *(guard.expr for guard in env.guards)]
    variables = [k for k, argument in enumerate(captured.arguments) if argument.is_variable]
    kept: dict[int, torch.Tensor] = {}

    class Flat(torch.nn.Module):
        def forward(self, *given: Any) -> list[torch.Tensor]:
            changed = dict(zip(variables, given, strict=True))
            results = exported(*(changed.get(k, v) for k, v in enumerate(values)))
            returned = {k: results[r].clone() for r, k in _returned_changes(captured).items()}
            for k, value in returned.items():
                changed[k].copy_(value)
            own = results[len(results) - len(captured.output_labels) :]
            kept.update({k: x for k, x in enumerate(map(as_tensor, own)) if x is not None})
            return list(kept.values())

    substitution = Substitution(FOREIGN.values())
    rewrites = substitution.below_autograd(REWRITES)
    with (
        # Choosing among the vendors' kernels would put conditions on the sizes.
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        torch.backends.nnpack.flags(),
        preparing(exported, values) as simplify,
        substitution.above_autograd(),
    ):
        module: Any
        module, signature = aot_export_module(
            Flat(), [values[k] for k in variables], trace_joint=False, decompositions=rewrites
        )
        simplify(module, True)
    graph = module.graph
    _without_tokens(graph, len(signature.input_tokens))
    _without_unused_draws(graph)
    module.recompile()
    # That a size is not 1 matters only to strides, and ours do not follow torch's.
    conditions += [g.expr for g in env.guards if not (g.expr.func is sympy.Ne and g.expr.rhs == 1)]
    for node in graph.find_nodes(op="call_function", target=aten._assert_scalar.default):
        if isinstance(node.args[0], Node):
            conditions.append(expression(value_of(node.args[0])))
    placeholders = graph.find_nodes(op="placeholder")
    arguments = {n: captured.arguments[k] for n, k in zip(placeholders, variables, strict=True)}
    results = graph.output_node().args[0]
    by_name = {node.name: node for node in placeholders}
    written = map(by_name.__getitem__, signature.user_inputs_to_mutate.values())
    changes = dict(zip(written, results[: len(results) - len(kept)], strict=True))
    weights = {n: a for n, a in arguments.items() if a.kind != "input" and n not in changes}
    for node in graph.find_nodes(op="get_attr"):
        if isinstance(value := operator.attrgetter(node.target)(module), torch.Tensor):
            weights[node] = Argument("constant", node.name, value_of(node), value)
    problems = list(_refused_changes(changes, arguments))
    if not kept and not changes:
        problems.append("the model returns no tensor")
    for dimension in dimensions:
        if not expression(dimension.size).is_Symbol:
            problems.append(f"the model works only if {dimension.name} is {dimension.size}")
    outputs = dict(zip(kept, results[len(results) - len(kept) :], strict=True))
    conditions = [c for c in conditions if c.free_symbols <= dimensions.symbols]
    return Traced(module, arguments, weights, outputs, changes, conditions, problems)
