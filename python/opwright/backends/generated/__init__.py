"""The backend "opwright": generated C."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from torch.fx import GraphModule

from opwright.backends.generated import graph_cache
from opwright.backends.generated.compiled import Compiled, Inference
from opwright.frontend import fallback, overlap

NAME = "opwright"
_DEFAULTS = {"fallback": True, "pack_weights": False}


def compile_graph(
    gm: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None,
    observe: Callable[[Compiled], None] | None = None,
    profiled: bool = False,
) -> Callable[..., Any]:
    """A graph that is observed is compiled anew, since the cache does not keep its program."""
    settings = fallback.read_options(NAME, options, _DEFAULTS)
    announce, packs = fallback.announcer(NAME, settings["fallback"]), settings["pack_weights"]
    slot = None if observe else graph_cache.of_dynamo_graph(gm, example_inputs, packs)
    traced: list[Inference] = []

    def trace(inputs: Sequence[Any], show: Callable[[GraphModule], None]) -> Any:
        # A hit saves the import of all lowerings too.
        from opwright.backends.generated.compilation import Compilation

        compilation = Compilation(packs, announce, observe, profiled)
        run, inference = compilation.trace(gm, inputs, show, is_kept_whole=bool(slot))
        traced.extend([inference] if inference else [])
        return run

    if slot and (found := slot.load()):
        announce(found.compiled.fallbacks)
        first = overlap.Trace(found.function(), found.written)
    else:
        first = overlap.observed(gm, example_inputs, trace)
        if slot and traced:
            slot.store(traced[0])
            # So a hit and a miss run the same code.
            first = replace(first, run=traced[0].function())
    return overlap.guarded(gm, example_inputs, first, trace, announce)


def backend(
    gm: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What torch.compile calls. `mode` is Inductor's, and has no effect."""
    return compile_graph(gm, example_inputs, options)
