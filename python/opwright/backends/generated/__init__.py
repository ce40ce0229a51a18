"""The backend "opwright": generated C."""

import contextlib
import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from torch.fx import GraphModule

from opwright._torch.compat import TracingContext, aot_autograd, functorch_config, make_boxed_func
from opwright.backends.generated.runner import Runner
from opwright.frontend import autocast, draws, fallback, tracing
from opwright.frontend.aliases import view_settings, view_the_inputs
from opwright.frontend.overlap import trace_guarded
from opwright.frontend.partition import Partition, partition
from opwright.frontend.rewrites import REWRITES

NAME = "opwright"
_DEFAULTS = {"fallback": True, "pack_weights": False}


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """Tracing makes little garbage, and each collection walks all of torch's objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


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
    warned: set[str] = set()

    def compile_aten(graph: GraphModule, weights: Sequence[int]) -> Callable[..., Any]:
        with _without_collections():
            parts = partition(graph, weights)
            fallback.report(NAME, parts.fallbacks, settings["fallback"], warned)
            runners = [Runner(segment, profiled) for segment in parts.segments]
        if observe:
            observe(parts, runners)
        return make_boxed_func(parts.assemble([runner.__call__ for runner in runners]))

    def compile_inference(graph: GraphModule, _: Any) -> Callable[..., Any]:
        view_the_inputs(graph.graph)
        return compile_aten(graph, _weights() if settings["pack_weights"] else ())

    def trace(inputs: Sequence[Any], show: Callable[[GraphModule], GraphModule]) -> Any:
        compiler = aot_autograd(
            fw_compiler=lambda graph, _: compile_aten(show(graph), ()),
            inference_compiler=lambda graph, given: compile_inference(show(graph), given),
            partition_fn=draws.partition,
            decompositions=REWRITES,
            keep_inference_input_mutations=True,
        )
        views = functorch_config.patch(view_settings(inputs))
        with _without_collections(), views, tracing.as_in_eager(), draws.kept():
            return compiler(gm, inputs)

    def announce(fallbacks: Iterable[fallback.Fallback]) -> None:
        fallback.report(NAME, fallbacks, settings["fallback"], warned)

    autocast.open_encoder_layers(gm)
    return trace_guarded(gm, example_inputs, trace, announce)


def backend(
    gm: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls. `mode` is Inductor's, and has no effect."""
    return compile_graph(gm, example_inputs, options)
