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
    small_only: bool = False  # what it adds to another shows in small cases too


def _on_cpu(runner: Runner, only_isa: str | None) -> Iterator[Target]:
    place = " under qemu" if runner.build.prefix else ""
    isas = [only_isa] if only_isa else runner.isas
    for isa in reversed(isas):
        if runner.can_check_workers and isa == "baseline" and not only_isa:
            checked = Settings(isa, threads=3, checks_workers=True)
            yield Target("baseline, 3 threads, checked for races", runner, checked)
        else:
            yield Target(f"{isa}{place}, 1 thread", runner, Settings(isa))
    for count in (2, 5):
        yield Target(f"{isas[-1]}{place}, {count} threads", runner, Settings(isas[-1], count), True)


@contextmanager
def open_targets(
    contract: Contract, builds: Sequence[Build], only_isa: str | None = None
) -> Iterator[list[Target]]:
    """On the CPU, every ISA and several thread counts. On CUDA, a side stream and a captured graph;
    and in the emulator, two orders of threads."""
    with ExitStack() as stack:

        def start(build: Build) -> Runner:
            return stack.enter_context(closing(Runner(contract, build)))

        targets: list[Target] = []
        for build in builds:
            runner = start(build)
            if not build.on_cuda:
                targets += _on_cpu(runner, only_isa)
            elif (gpu := runner.device_name) != "emulated":
                targets.append(Target(f"{gpu}, on a side stream", runner, Settings()))
                targets.append(Target(f"{gpu}, in a graph", runner, Settings(in_graph=True)))
            else:
                # The race detector needs no second order, but atomics and unwritten results do.
                forward = Target(
                    "emulated CUDA, forward order", runner, Settings(), small_only=True
                )
                environment = {**build.environment, "OPWRIGHT_SCHEDULE": "reverse"}
                other = start(replace(build, environment=environment))
                label = "emulated CUDA, reverse order, in a graph"
                targets += [forward, Target(label, other, Settings(in_graph=True))]
        yield [
            replace(t, settings=replace(t.settings, poison=_POISONS[k % 3]))
            for k, t in enumerate(targets)
        ]
