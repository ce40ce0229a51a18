"""The ways in which each case is run."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from opwright.contract import Contract
from opwright.testing.runner import Build, Runner, Settings

# All ones is NaN in every floating type. The others show an integer that was never written.
_POISONS = (0xFF, 0xA5, 0x5B)


@dataclass(frozen=True)
class Target:
    label: str
    runner: Runner
    settings: Settings
    large_only: bool = False  # it differs from another only in its threads


def _on_cpu(runner: Runner, isas: Sequence[str]) -> Iterator[Target]:
    place = " under qemu" if runner.build.prefix else ""
    for isa in reversed(isas):
        yield Target(f"{isa}{place}, 1 thread", runner, Settings(isa))
    for count in (2, 5):
        yield Target(f"{isas[-1]}{place}, {count} threads", runner, Settings(isas[-1], count), True)


@contextmanager
def open_targets(
    contract: Contract, builds: Sequence[Build], only_isa: str | None = None
) -> Iterator[list[Target]]:
    """On the CPU, every ISA and several thread counts. On CUDA, a side stream and a captured graph;
    and in the emulator, several orders of threads."""
    with ExitStack() as stack:

        def start(build: Build) -> Runner:
            return stack.enter_context(closing(Runner(contract, build)))

        targets: list[Target] = []
        for build in builds:
            runner = start(build)
            if not build.on_cuda:
                targets += _on_cpu(runner, [only_isa] if only_isa else runner.isas)
            elif (gpu := runner.device_name) != "emulated":
                targets.append(Target(f"{gpu}, on a side stream", runner, Settings()))
                targets.append(Target(f"{gpu}, in a graph", runner, Settings(in_graph=True)))
            else:
                targets.append(Target("emulated CUDA, forward order", runner, Settings()))
                # A process for each, so that none finds the right answer left over in shared
                # memory.
                for order, in_graph in (("reverse", False), ("shuffled", True)):
                    environment = {**build.environment, "OPWRIGHT_SCHEDULE": order}
                    other = start(replace(build, environment=environment))
                    label = f"emulated CUDA, {order} order{', in a graph' * in_graph}"
                    targets.append(Target(label, other, Settings(in_graph=in_graph)))
        yield [
            replace(t, settings=replace(t.settings, poison=_POISONS[k % 3]))
            for k, t in enumerate(targets)
        ]
