"""The backend "opwright": generated C."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch.fx import GraphModule

from opwright._torch.compat import TracingContext
from opwright.backends.generated.runner import Runner
from opwright.frontend import fallback, preparation
from opwright.frontend.overlap import trace_guarded
from opwright.frontend.partition import Partition, partition
from opwright.frontend.rewrites import REWRITES
from opwright.frontend.substitution.trace import Substitution, with_substitution
from opwright.registry import FOREIGN

NAME = "opwright"
_DEFAULTS = {"fallback": True, "pack_weights": False}


def _weights() -> Sequence[int]:
    """The positions of the parameters and buffers among the graph's inputs."""
    context = TracingContext.try_get()
    return context.fw_metadata.static_input_indices if context and context.fw_metadata else ()


def compile_graph(
    gm: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None,
    observe: Callable[[Partition, list[Runner]], None] | None = None,
    profiled: bool = False,
) -> Callable[..., Any]:
    settings = fallback.read_options(NAME, options, _DEFAULTS)
    announce = fallback.announcer(NAME, settings["fallback"])

    def trace(inputs: Sequence[Any], show: Callable[[GraphModule], None]) -> Any:
        def compiler(aten: GraphModule, is_inference: bool) -> Callable[..., Any]:
            show(aten)
            weights = _weights() if is_inference and settings["pack_weights"] else ()
            with preparation.without_collections():
                parts = partition(aten, weights)
                announce(parts.fallbacks)
                runners = [Runner(segment, profiled) for segment in parts.segments]
            if observe:
                observe(parts, runners)
            return parts.assemble([runner.__call__ for runner in runners])

        def attempt(substitution: Substitution) -> Any:
            return preparation.compile_prepared(
                gm, inputs, compiler, substitution, REWRITES, keep_inference_input_mutations=True
            )

        # The lowerings do what Opwright's own rules would, and fuse.
        return with_substitution(FOREIGN.values(), attempt)

    return trace_guarded(gm, example_inputs, trace, announce)


def backend(
    gm: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls. `mode` is Inductor's, and has no effect."""
    return compile_graph(gm, example_inputs, options)
