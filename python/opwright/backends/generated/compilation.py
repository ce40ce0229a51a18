"""Takes a graph that the cache lacks through AOTAutograd, the lowerings and the C compiler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch.fx import GraphModule

from opwright import progress
from opwright._torch.compat import TracingContext
from opwright.backends.generated import graph_cache
from opwright.backends.generated.compiled import Compiled, Inference
from opwright.backends.generated.runner import Runner
from opwright.frontend import preparation
from opwright.frontend.fallback import Announcer
from opwright.frontend.outer import Outer
from opwright.frontend.partition import partition
from opwright.frontend.rewrites import REWRITES
from opwright.frontend.substitution.trace import Substitution, with_substitution
from opwright.registry import FOREIGN


def _weights() -> Sequence[int]:
    """The positions of the parameters and buffers among the graph's inputs."""
    context = TracingContext.try_get()
    return context.fw_metadata.static_input_indices if context and context.fw_metadata else ()


@dataclass(frozen=True)
class Compilation:
    packs: bool
    announce: Announcer
    observe: Callable[[Compiled], None] | None
    profiled: bool

    def _generate(self, aten: GraphModule, *choices: Any) -> Compiled:
        with progress.stage("Lowering operators") as begin:
            parts = partition(aten, *choices)
            self.announce(parts.fallbacks)
            begin("Generating and compiling C")
            runners = [Runner(segment.graph, self.profiled) for segment in parts.segments]
        compiled = Compiled(Outer.of(parts.outer, aten), runners, parts.fallbacks)
        if self.observe:
            self.observe(compiled)
        return compiled

    def _find(self, aten: GraphModule, *choices: Any) -> Compiled:
        slot = None if self.observe else graph_cache.of_aten_graph(aten, choices)
        if slot and (compiled := slot.load()):
            self.announce(compiled.fallbacks)
            return compiled
        compiled = self._generate(aten, *choices)
        if slot:
            slot.store(compiled)
        return compiled

    def trace(
        self,
        gm: GraphModule,
        inputs: Sequence[Any],
        show: Callable[[GraphModule], None],
        is_kept_whole: bool,
    ) -> tuple[Callable[..., Any], Inference | None]:
        """AOTAutograd's function; and if `gm` has a place in the cache, what may be kept there."""
        count, inference = len(inputs), None

        def compiler(aten: GraphModule, is_inference: bool) -> Callable[..., Any]:
            nonlocal inference
            show(aten)
            weights = tuple(_weights()) if is_inference and self.packs else ()
            with preparation.without_collections():
                if is_inference and is_kept_whole and Inference.suits(aten, count):
                    inference = Inference.of(self._generate(aten, weights, is_inference))
                    return inference.compiled.function()
                return self._find(aten, weights, is_inference).function()

        def attempt(substitution: Substitution) -> Any:
            return preparation.compile_prepared(
                gm, inputs, compiler, substitution, REWRITES, keep_inference_input_mutations=True
            )

        with progress.stage("Tracing with AOTAutograd"):
            # The lowerings do what Opwright's own rules would, and fuse.
            return with_substitution(FOREIGN.values(), attempt), inference
