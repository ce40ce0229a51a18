"""The kinds of node in an ATen graph."""

import operator
from typing import Any

import torch
from torch._ops import OpOverload
from torch._prims.rng_prims import run_and_save_rng_state, run_with_rng_state
from torch.fx import Node

aten = torch.ops.aten
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
REPLAYS = (run_and_save_rng_state, run_with_rng_state)  # each wraps a draw
_DRAWS = (
    *("rand", "bernoulli", "normal", "uniform", "exponential", "cauchy", "geometric"),
    *("log_normal", "multinomial", "poisson", "binomial", "_standard_gamma", "_sample_dirichlet"),
)
_BLANKS = (aten.empty.memory_format, aten.empty_strided.default, aten.empty_permuted.default)
_BOOKKEEPING = (
    aten._local_scalar_dense.default,
    aten._assert_scalar.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
)


def value_of(node: Node) -> Any:
    """Its fake tensor, or whatever else tracing gave."""
    return node.meta.get("val")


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
    """Whether torch runs it without that being a fallback. `_no_gradient` only raises."""
    own = (*_BOOKKEEPING, *REPLAYS, torch.ops.opwright._no_gradient.default)
    return is_draw(target) or target in own


def mutates(target: Any) -> bool:
    return isinstance(target, OpOverload) and target._schema.is_mutable


def root_of(node: Node) -> Node:
    """The node whose memory a view shows."""
    while True:
        is_part = node.target is operator.getitem and is_view(node.all_input_nodes[0].target)
        if not (is_part or is_view(node.target)):
            return node
        node = node.all_input_nodes[0]
