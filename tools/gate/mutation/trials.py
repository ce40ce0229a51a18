"""Tries mutants on one stage after another, until the fate of each is known."""

import queue
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from enum import Enum

from opwright.testing.runner import CrashError
from tools.gate.evidence import NoEvidenceError
from tools.gate.mutation.builds import Built, Schemata
from tools.gate.mutation.faults import Mutant
from tools.gate.mutation.stages import Stage
from tools.gate.mutation.switch import NONE, Probe, SwitchedRunner, Trace
from tools.gate.workshop import CompileError

# A later case could only kill it, which is no GAP either.
_ENOUGH_IF_HARMLESS = 100


class Fate(Enum):
    """A later one overrules an earlier."""

    ABSENT = "not in the compiled code"  # or it does not compile, or to the very same code
    UNREACHED = "never reached"
    SILENT = "reached, with no effect"
    UNNOTICED = "changed a result within its tolerance"
    HARMLESS = "harmless"  # the kernel worked otherwise, and was still right
    KILLED = "killed"

    def or_later(self, other: "Fate") -> "Fate":
        return max(self, other, key=list(Fate).index)


_Tests = Sequence[tuple[Probe, Trace]]  # with the traces of the unchanged kernel


def _fate(runner: SwitchedRunner, active: int, tests: _Tests) -> Fate:
    fate = Fate.UNREACHED
    for done, (probe, control) in enumerate(tests):
        if fate == Fate.HARMLESS and done >= _ENOUGH_IF_HARMLESS:
            break
        trace = runner.trace(probe, active, control)
        if not trace.is_right:
            return Fate.KILLED
        if trace.works_otherwise(control):
            fate = Fate.HARMLESS
        fate = fate.or_later(Fate.SILENT if trace.results == control.results else Fate.UNNOTICED)
    return fate


class Trials:
    """Of the mutants that need a build of their own, only the first `most_alone` are taken.

    The `excused` are not tried. They count among those, or excusing one would bring in another.
    """

    def __init__(
        self,
        schemata: Schemata,
        mutants: Sequence[Mutant],
        most_alone: int,
        workers: int,
        excused: Collection[Mutant] = (),
    ) -> None:
        self._schemata, self._most_alone, self._workers = schemata, most_alone, workers
        self._count = max(schemata.switched.values(), default=0) + 1
        self._mutants = mutants
        self.fates = {mutant: Fate.ABSENT for mutant in mutants if mutant not in excused}
        self._broken: set[Mutant] = set()  # those that do not compile

    def run(self, stages: Iterable[Stage]) -> None:
        for stage in stages:
            if not self._pending(stage):
                continue
            with ExitStack() as stack:
                try:
                    built = stack.enter_context(self._schemata.build(stage))
                except CompileError as error:
                    message = f"the kernel does not compile for its mutants:\n{str(error)[:1000]}"
                    raise NoEvidenceError(message, "mend that") from None
                self._try(stage, built)

    def _pending(self, stage: Stage) -> list[Mutant]:
        switched = self._schemata.switched
        for mutant in [each for each in self._mutants if each not in switched][self._most_alone :]:
            self.fates.pop(mutant, None)
        return [
            mutant
            for mutant, fate in self.fates.items()
            if fate not in (Fate.KILLED, Fate.HARMLESS)
            and (mutant in switched or (stage.has_widest_isa and mutant not in self._broken))
        ]

    def _runner(self, stage: Stage, built: Built) -> SwitchedRunner:
        contract = stage.subject.contract
        return SwitchedRunner(contract, built.build, stage.isa or "baseline", self._count)

    def _try(self, stage: Stage, built: Built) -> None:
        switched = self._schemata.switched
        pending = [
            m for m in self._pending(stage) if m not in switched or switched[m] in built.compiled
        ]
        if not pending:
            return
        with ExitStack() as stack:
            idle: queue.SimpleQueue[SwitchedRunner] = queue.SimpleQueue()
            for _ in range(self._workers):
                idle.put(runner := stack.enter_context(closing(self._runner(stage, built))))
            # Were the set-up broken, it would kill every mutant.
            tests = [(probe, runner.trace(probe)) for probe in stage.probes()]
            if not all(control.is_right for _, control in tests):
                message = "the unchanged kernel fails where its mutants are tried"
                raise NoEvidenceError(message, "mend the EXEC findings first")

            def fate_of(mutant: Mutant) -> Fate:
                if (number := switched.get(mutant)) is None:
                    return self._fate_alone(stage, mutant, built, tests)
                own = idle.get()
                try:
                    return _fate(own, number, [t for t in tests if t[1].reached[number]])
                finally:
                    idle.put(own)

            with ThreadPoolExecutor(self._workers) as pool:
                for mutant, fate in zip(pending, pool.map(fate_of, pending), strict=True):
                    self.fates[mutant] = self.fates[mutant].or_later(fate)

    def _fate_alone(self, stage: Stage, mutant: Mutant, unchanged: Built, tests: _Tests) -> Fate:
        try:
            with self._schemata.build(stage, mutant) as built:
                if built.digest == unchanged.digest:
                    return Fate.ABSENT
                with closing(self._runner(stage, built)) as runner:
                    return _fate(runner, NONE, tests)
        except CompileError:
            self._broken.add(mutant)
            return Fate.ABSENT
        except CrashError:  # as it was loaded
            return Fate.KILLED
