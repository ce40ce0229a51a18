"""opwright.explain: what the backend "opwright" makes of a model."""

import re
import types
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from opwright._torch.compat import tree_leaves
from opwright.backends.generated import compile_graph
from opwright.backends.generated.compiled import Compiled
from opwright.backends.generated.runner import Runner
from opwright.compiler.emit.program import Fusion
from opwright.frontend.fallback import Fallback, FallbackWarning

_PROFILED_CALLS = 5


@dataclass(frozen=True)
class Timing:
    """The steps with one name and the same operators, in one call of the model."""

    name: str
    operators: tuple[str, ...]
    calls: int
    seconds: float


@dataclass
class Explanation:
    sources: list[str] = field(default_factory=list)  # a C file for each native program
    fusions: list[Fusion] = field(default_factory=list)
    fallbacks: list[Fallback] = field(default_factory=list)
    workspace_bytes: int = 0
    prepared_bytes: int = 0  # of packed weights
    profile: list[Timing] = field(default_factory=list)  # the slowest first
    # The seconds of each module, with those inside it. "" is the whole model.
    module_profile: dict[str, float] = field(default_factory=dict)

    @property
    def source(self) -> str:
        return "\n".join(self.sources)

    def __str__(self) -> str:
        lines = [f"{len(self.fusions)} steps in {len(self.sources)} native programs:"]
        for step in self.fusions:
            where = ", ".join(filter(None, step.modules))
            lines += [
                f"  {step.name}: {', '.join(step.operators) or 'copy'}{where and f' in {where}'}"
            ]
        lines += [f"{len(self.fallbacks)} fallbacks", *(f"  {f}" for f in self.fallbacks)]
        lines += [
            f"{t.seconds * 1e3:9.3f} ms {t.calls:4} x {t.name}: {', '.join(t.operators)}"
            for t in self.profile
        ]
        lines += [
            f"{sum(each) * 1e3:9.3f} ms {len(each):4} x {name or 'the model'}"
            for name, each in _alike(self.module_profile).items()
        ]
        return "\n".join(lines)


def _alike(modules: Mapping[str, float]) -> dict[str, list[float]]:
    """The layers of a stack are shown together."""
    found = defaultdict(list)
    for name, seconds in modules.items():
        found[re.sub(r"(?<=\.)\d+(?=\.|$)", "*", name)].append(seconds)
    return dict(sorted(found.items(), key=lambda item: -sum(item[1])))


def _take_seconds(runners: Sequence[Runner]) -> list[tuple[Fusion, float]]:
    return [
        (step, taken / _PROFILED_CALLS)
        for runner in runners
        for step, taken in zip(runner.program.fusions, runner.library.take_seconds(), strict=True)
    ]


def _by_kernel(steps: Sequence[tuple[Fusion, float]]) -> list[Timing]:
    seconds = defaultdict(list)
    for step, taken in steps:
        seconds[step.name, step.operators].append(taken)
    timings = [Timing(*kind, len(each), sum(each)) for kind, each in seconds.items()]
    return sorted(timings, key=lambda timing: -timing.seconds)


def _by_module(steps: Sequence[tuple[Fusion, float]]) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for step, taken in steps:
        owners = step.owners or ("",)
        for path in (owner.split(".") if owner else [] for owner in owners):
            for depth in range(len(path) + 1):
                seconds[".".join(path[:depth])] += taken / len(owners)
    return dict(sorted(seconds.items(), key=lambda item: -item[1]))


def explain(
    model: Callable[..., Any],
    *args: Any,
    profile: bool = False,
    backward: bool = False,
    dynamic: bool | None = False,
    options: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Explanation:
    """Compiles and calls `model(*args, **kwargs)`, and tells of its C, fusions and fallbacks.

    With `backward`, the gradients' graph follows; no `.grad` changes. With `profile`, the model is
    called five more times, and each step is timed. `dynamic` and `options` are torch.compile's.
    """
    found, runners = Explanation(), list[Runner]()
    leaves: dict[int, torch.Tensor] = {}

    def observe(graph: Compiled) -> None:
        found.fallbacks += [f for f in dict.fromkeys(graph.fallbacks) if f not in found.fallbacks]
        runners.extend(graph.runners)

    def backend(gm: torch.fx.GraphModule, inputs: Sequence[Any]) -> Any:
        leaves.update((id(x), x) for x in inputs if getattr(x, "requires_grad", False))
        return compile_graph(gm, inputs, options, observe, profile)

    def forward() -> Any:
        return model(*args, **kwargs)

    # Dynamo limits how often one code object is compiled, so each explanation has its own.
    own = types.FunctionType(forward.__code__.replace(), globals(), closure=forward.__closure__)
    compiled = torch.compile(own, backend=backend, dynamic=dynamic)

    def call() -> None:
        outputs = [y for y in tree_leaves(compiled()) if getattr(y, "requires_grad", False)]
        if backward and outputs:
            grads = [torch.ones_like(y) for y in outputs]
            torch.autograd.grad(outputs, list(leaves.values()), grads, allow_unused=True)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FallbackWarning)
        call()
    if profile:
        _take_seconds(runners)
        for _ in range(_PROFILED_CALLS):
            call()
        steps = _take_seconds(runners)
        found.profile, found.module_profile = _by_kernel(steps), _by_module(steps)
    found.sources = [runner.program.source for runner in runners]
    found.fusions = [fusion for runner in runners for fusion in runner.program.fusions]
    found.workspace_bytes = max((runner.usual_workspace for runner in runners), default=0)
    packed = {memory for runner in runners if runner.packed for memory in runner.packed.memories}
    found.prepared_bytes = sum(memory.nbytes for memory in packed)
    return found
