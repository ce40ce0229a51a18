"""The kinds of node in an ATen graph."""

import operator
import re
from collections.abc import Container
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from opwright._torch.compat import OpOverload, run_and_save_rng_state, run_with_rng_state, schema_of
from opwright._torch.schema import contract_of

aten = torch.ops.aten
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
REPLAYS = (run_and_save_rng_state, run_with_rng_state)  # each wraps a draw
SURROUNDED = "as_strided reads the memory around its result"  # see with_surroundings
_DRAWS = (
    *("rand", "bernoulli", "normal", "uniform", "exponential", "cauchy", "geometric"),
    *("log_normal", "multinomial", "poisson", "binomial", "_standard_gamma", "_sample_dirichlet"),
)
_BLANKS = (aten.empty.memory_format, aten.empty_strided.default, aten.empty_permuted.default)
SIZE_CHECKS = (
    aten._assert_scalar.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
)


def value_of(node: Node) -> Any:
    """Its fake tensor, or whatever else tracing gave."""
    return node.meta.get("val")


def module_of(node: Node) -> str:
    """As in named_modules. A gradient belongs to the module of its forward operator."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    source = [path for path, _ in stack.values()][-1] if stack else ""
    # Dynamo writes how it reached the module, as in L['self']._modules['layers'][0].mlp.
    names = re.findall(r"\w+", re.sub(r"[LG]\['\w+'\]|getattr\(|\b_modules\b", " ", source))
    return ".".join(names)


def is_view(target: Any) -> bool:
    return isinstance(target, OpOverload) and (
        target.is_view or target is aten._unsafe_view.default
    )


def is_number(node: Node) -> bool:
    """Whether it follows from sizes and other numbers, with no tensor's elements."""
    is_scalar = isinstance(value_of(node), (*SYMBOLIC, int, float))
    is_sizing = not isinstance(node.target, OpOverload) or "sym_" in node.target.name()
    is_part = node.target is operator.getitem
    return node.op == "call_function" and is_scalar and is_sizing and not is_part


def is_lazy(node: Node) -> bool:
    """Whether it computes no element, and so is made wherever it is needed."""
    target = node.target
    return is_view(target) or target is operator.getitem or target in _BLANKS or is_number(node)


def is_draw(target: Any) -> bool:
    is_seeded = isinstance(target, OpOverload) and torch.Tag.nondeterministic_seeded in target.tags
    return is_seeded and target.name().removeprefix("aten::").startswith(_DRAWS)


def belongs_to_torch(target: Any) -> bool:
    """Whether torch runs it without that being a fallback. `_no_gradient` only raises.

    An operator with `at_most` runs its own kernel there, and torch learns the size.
    """
    if (contract := contract_of(target)) and contract.counted:
        return True
    own = (aten._local_scalar_dense.default, torch.ops.opwright._no_gradient.default)
    return is_draw(target) or target in (*SIZE_CHECKS, *REPLAYS, *own)


def mutates(target: Any) -> bool:
    return isinstance(target, OpOverload) and schema_of(target).is_mutable


def root_of(node: Node) -> Node:
    """The node whose memory a view shows."""
    while True:
        is_part = node.target is operator.getitem and is_view(node.all_input_nodes[0].target)
        if not (is_part or is_view(node.target)):
            return node
        node = node.all_input_nodes[0]


def chain_to(node: Node, made: Container[Node]) -> list[Node]:
    """The views that `node` needs and are not `made`, in the order to make them; then `node`.

    There may be more of them than Python's stack has room for.
    """
    chain = [node]
    while is_view(chain[-1].target) or chain[-1].target is operator.getitem:
        base = chain[-1].all_input_nodes[0]
        if base in made or not is_lazy(base):
            break
        chain.append(base)
    return chain[::-1]


def tensors_of(fake: Any) -> list[torch.Tensor]:
    items = fake if isinstance(fake, list | tuple) else [fake]
    return [item for item in items if isinstance(item, torch.Tensor)]


def _fills_its_memory(fake: torch.Tensor) -> bool:
    return statically_known_true(
        fake.untyped_storage().nbytes() == fake.numel() * fake.element_size()
    )


def with_surroundings(graph: Graph) -> set[Node]:
    """Results such as slice_scatter's carry the memory around their first argument along.

    Ours do not, which matters for those that as_strided then looks at.
    """
    found = set()
    for view in graph.find_nodes(op="call_function", target=aten.as_strided.default):
        node = root_of(view)
        while "_scatter" in str(node.target) or node.target is aten.copy.default:
            if _fills_its_memory(tensors_of(value_of(node))[0]):
                break
            found.add(node)
            node = root_of(node.all_input_nodes[0])
    return found
