"""Runs a build with one mutant switched on, and watches what it does."""

import hashlib
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from opwright.contract import Contract
from opwright.testing.case import Case
from opwright.testing.runner import ASAN_OPTIONS, Build, CrashError, Outcome, Runner, Settings
from opwright.testing.targets import Target

Probe = Callable[[Sequence[Target]], bool]  # one test, and whether it passes
NONE = -1
_ACTIVE, _IS_COUNTING, _STEPS_LEFT, _REQUESTED, _PASSES = range(5)  # as in switch.c
# A mutant is taken to loop once it needs so many times the steps or the time, and this much more.
_SLOWER, _MORE_STEPS, _MORE_SECONDS = 50, 1_000_000, 5
_THREADS = 5
# An engine's library has its tables twice: the switched ones, and the runtime's own.
_MORE_OPTIONS = "symbolize=0:max_allocation_size_mb=2048:detect_odr_violation=0"


@dataclass
class Trace:
    """Of one probe. The counts are those of its calls on one thread, which are repeatable."""

    passes: np.ndarray  # by mutant
    reached: np.ndarray
    requested: int = 0  # scratch bytes and grains, added up
    results: list[bytes] = field(default_factory=list)  # digests
    seconds: float = 0
    is_right: bool = False

    def works_otherwise(self, control: "Trace") -> bool:
        """Whether it does work that the control does not. Merely leaving some out is not that."""
        return self.requested != control.requested or bool((self.passes > control.passes).any())


class SwitchedRunner(Runner):
    """For a build with `count` mutants behind the switch."""

    def __init__(self, contract: Contract, build: Build, isa: str, count: int) -> None:
        self._file = tempfile.NamedTemporaryFile()  # noqa: SIM115 - it outlives each process
        self._board = np.memmap(self._file, np.int64, "w+", shape=_PASSES + count)
        self._board[_ACTIVE] = NONE
        environment = {
            "OPWRIGHT_SWITCH": self._file.name,
            "OPWRIGHT_SCHEDULE": "reverse",
            "ASAN_OPTIONS": f"{ASAN_OPTIONS}:{_MORE_OPTIONS}",
        }
        self._patience = build.timeout
        super().__init__(contract, replace(build, environment={**build.environment, **environment}))
        self._targets = [Target("mutant", self, Settings(isa, in_graph=build.on_cuda))]
        if not build.on_cuda:
            self._targets.append(Target("threads", self, Settings(isa, _THREADS, 0xA5), True))

    def run(self, case: Case, settings: Settings) -> Outcome:
        self._board[_STEPS_LEFT], self._board[_REQUESTED:] = self._steps, 0
        self._board[_IS_COUNTING] = settings.threads == 1
        outcome, trace = super().run(case, settings), self._trace
        trace.reached |= self._board[_PASSES:] > 0
        if settings.threads == 1:
            trace.passes += self._board[_PASSES:]
            trace.requested += int(self._board[_REQUESTED])
            trace.results += [hashlib.sha256(stored).digest() for stored in outcome.stored]
        return outcome

    def trace(self, probe: Probe, active: int = NONE, control: Trace | None = None) -> Trace:
        count = len(self._board) - _PASSES
        self._trace = trace = Trace(np.zeros(count, np.int64), np.zeros(count, bool))
        self._board[_ACTIVE] = active
        self._steps = _SLOWER * int(control.passes.sum()) + _MORE_STEPS if control else 1 << 62
        seconds = _SLOWER * control.seconds + _MORE_SECONDS if control else math.inf
        self.build = replace(self.build, timeout=min(seconds, self._patience))
        start = time.monotonic()
        try:
            trace.is_right = probe(self._targets)
        except CrashError:
            trace.is_right = False
        trace.seconds = time.monotonic() - start
        if not trace.is_right:
            self.close()  # what it has damaged must not kill the next mutant
        return trace
