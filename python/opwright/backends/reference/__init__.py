"""The `opwright_ref` backend: a graph, node by node, on the handwritten kernels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from opwright._torch import compat
from opwright._torch.compat import OpOverload
from opwright._torch.schema import contract_of
from opwright.frontend.fallback import Fallback, announcer, read_options
from opwright.frontend.overlap import guarded, observed
from opwright.frontend.preparation import compile_prepared
from opwright.frontend.substitution.copy import NAMESPACE
from opwright.frontend.substitution.trace import Substitution, with_substitution
from opwright.registry import every_entry

NAME = "opwright_ref"
aten = torch.ops.aten

# Beside the views, what computes nothing: allocation, and what a view or a write to one becomes.
_LAYOUT = {
    *(aten.empty, aten.empty_like, aten.empty_strided, aten.empty_permuted),
    *(aten.new_empty, aten.new_empty_strided, aten._unsafe_view, aten.lift_fresh_copy, aten.clone),
    *(aten.select_scatter, aten.slice_scatter, aten.diagonal_scatter, aten.as_strided_scatter),
}


def _is_fallback(node: torch.fx.Node) -> bool:
    target = node.target
    if not isinstance(target, OpOverload):
        return isinstance(target, compat.HigherOrderOperator)  # or else getitem, or sums of sizes
    result = node.meta.get("val")
    if target.overloadpacket in (aten.copy, aten.copy_):
        return len({source.meta["val"].dtype for source in node.all_input_nodes}) > 1
    if target is aten.full.default and not node.args[0]:  # one number, such as a seed
        return False
    # Attention and dropout have this tag too, and several results.
    is_draw = torch.Tag.nondeterministic_seeded in target.tags and isinstance(result, torch.Tensor)
    is_metadata = not any(isinstance(leaf, torch.Tensor) for leaf in compat.tree_leaves(result))
    return not (
        target.namespace in ("opwright", NAMESPACE)
        or contract_of(target)
        or target.is_view
        or target.overloadpacket in _LAYOUT
        or is_draw
        or is_metadata
    )


def _fallbacks(gm: torch.fx.GraphModule, refusals: Mapping[Any, str]) -> Iterator[Fallback]:
    for module in gm.modules():
        if isinstance(module, torch.fx.GraphModule):
            for node in filter(_is_fallback, module.graph.nodes):
                reason = refusals.get(node.target, "no contract maps it")
                yield Fallback(str(node.target), reason)


def backend(
    gm: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(backend="opwright_ref")` calls."""
    if mode not in (None, "default"):
        raise ValueError(f"{NAME}: there is no mode {mode!r}; supported: 'default'")
    announce = announcer(NAME, read_options(NAME, options, {"fallback": True})["fallback"])

    def trace(inputs: Sequence[Any], show: Callable[..., None]) -> Any:
        def attempt(substitution: Substitution) -> Any:
            def compiler(graph: torch.fx.GraphModule, _: bool) -> Any:
                show(graph)
                announce(_fallbacks(graph, substitution.refusals))
                return torch.fx.GraphModule(graph, graph.graph).forward

            return compile_prepared(gm, inputs, compiler, substitution, {})

        return with_substitution(every_entry().values(), attempt)

    compiled = guarded(gm, example_inputs, observed(gm, example_inputs, trace), trace, announce)

    def run(*args: Any) -> Any:
        try:
            return compiled(*args)
        except ValueError as error:
            refusal = str(error)
        # A kernel has refused the data, such as a class out of range. No input has been written
        # yet, so torch can start again, and raise its own error or give its own answer.
        results = gm(*args)
        announce([Fallback("the whole graph", refusal)])
        return results

    return run
