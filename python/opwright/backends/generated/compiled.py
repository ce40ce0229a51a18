"""What the cache keeps of a graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule

from opwright._torch import compat
from opwright.backends.generated.runner import Runner
from opwright.frontend.fallback import Fallback
from opwright.frontend.outer import Outer


@dataclass(frozen=True)
class Compiled:
    """An ATen graph."""

    outer: Outer
    runners: list[Runner]
    fallbacks: list[Fallback]

    def function(self) -> Callable[..., Any]:
        return self.outer.assemble([runner.__call__ for runner in self.runners])


def _returned(facts: Any) -> dict[int, int]:
    outputs = enumerate(facts.output_info)
    return {k: x.base_idx for k, x in outputs if x.output_type.name == "is_input"}


@dataclass(frozen=True)
class Inference:
    """A graph of Dynamo's, with the little that AOTAutograd does around most of them."""

    compiled: Compiled
    written: frozenset[int]  # the positions of inputs
    versioned: tuple[int, ...]  # those whose writes autograd is told of
    returned: dict[int, int]  # by output, the input that it is
    dynamic: dict[int, set[int]]  # by output, the dimensions that a later graph takes for dynamic

    @staticmethod
    def suits(aten: GraphModule, count: int) -> bool:
        """While AOTAutograd compiles `aten` for inference, from a graph with `count` inputs."""
        context = compat.TracingContext.get()
        facts: Any = context.fw_metadata
        inputs = [node.meta["desc"] for node in aten.graph.find_nodes(op="placeholder")]
        outputs = list(aten.graph.output_node().meta["desc"])
        return (
            inputs == list(map(compat.PlainAOTInput, range(count)))
            and outputs == list(map(compat.PlainAOTOutput, range(len(facts.output_info))))
            and not context.guards_context.aotautograd_guards
            and facts.num_outputs_aliased == len(_returned(facts))
            and facts.grad_enabled_mutation is None
            and not any(x.mutates_metadata or x.mutates_storage_metadata for x in facts.input_info)
        )

    @staticmethod
    def of(compiled: Compiled) -> "Inference":
        """While AOTAutograd compiles a graph that suits."""
        facts: Any = compat.TracingContext.get().fw_metadata
        return Inference(
            compiled,
            frozenset(k for k, x in enumerate(facts.input_info) if x.mutates_data),
            tuple(facts.mutated_graph_handled_indices_seen_by_autograd),
            _returned(facts),
            {k: x.dynamic_dims for k, x in enumerate(facts.output_info) if x.dynamic_dims},
        )

    def function(self) -> Callable[..., Any]:
        graph, mark_dynamic = self.compiled.function(), compat.dynamic_marker()

        def run(*args: Any) -> Any:
            if self.versioned:
                compat.increment_version([args[k] for k in self.versioned])
            # The trace has the casts already.
            with torch.set_grad_enabled(False), compat.disable_autocast():
                outputs = list(graph(*args))
            for k, position in self.returned.items():
                outputs[k] = args[position]
            for k, dimensions in self.dynamic.items():
                mark_dynamic(outputs[k], dimensions)
            return outputs

        return run
