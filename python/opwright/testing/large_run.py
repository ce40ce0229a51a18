"""Runs the large cases. Each is built and answered once, for all builds, and then dropped."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace

from opwright.testing import sizes
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case
from opwright.testing.golden import Answer, Golden
from opwright.testing.large import Trial
from opwright.testing.oracle import Oracle
from opwright.testing.report import Failure, Fault, Report
from opwright.testing.runner import NO_ROOM, Build, CrashError, Runner, Settings
from opwright.testing.targets import Target, open_targets

_ON_EVERY_ISA = 1 << 20  # the most work of a case that also runs on the slower targets
_MOST_SECONDS = 30  # for one case: the reference's CPU time, or the emulator's time
_MOST_LAUNCHED = 1 << 24  # elements
_KERNEL_SECONDS = 3600


@dataclass
class LargeReport:
    reports: dict[str, Report] = field(default_factory=dict)  # by build
    # The values of each dimension and quotient.
    reached: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    # The length of a dimension from which the reference is too slow, or needs too much memory.
    too_long: dict[str, int] = field(default_factory=dict)
    benchmarks: int = 0
    emulated_benchmarks: int = 0


class Pace:
    """How a time grows with a dimension, to stop before it takes hours."""

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}

    def add(self, length: int, seconds: float) -> None:
        self._seconds[length] = min(seconds, self._seconds.get(length, math.inf))

    def allows(self, length: int) -> bool:
        last = max(self._seconds, default=length)
        earlier = max((each for each in self._seconds if 2 * each <= last), default=0)
        if not earlier or length <= last:
            return True
        growth = self._seconds[last] / max(self._seconds[earlier], 1e-9)
        power = min(math.log(max(growth, 1), last / earlier), 2)
        return bool(self._seconds[last] * (length / last) ** power < _MOST_SECONDS)


def _chosen(name: str, targets: Sequence[Target], trial: Trial, whole: bool) -> Sequence[Target]:
    """On the CPU, the first target has the widest vectors."""
    if name == "emulated":
        return [target for target in targets if trial.is_emulated and not target.small_only]
    if name == "gpu" or trial.work <= _ON_EVERY_ISA:
        checked = [target for target in targets[1:] if target.settings.checks_workers]
        return [targets[0], *checked * whole] if name == "sanitized" else targets
    threaded = replace([target for target in targets if target.large_only][-1], large_only=False)
    if name == "sanitized":
        return [threaded] * whole
    return [targets[0], threaded] if whole else [threaded]


def _launch_failures(oracle: Oracle, build: Build, trials: Iterable[Trial]) -> Iterator[Failure]:
    contract, builder = oracle.contract, CaseBuilder(oracle.contract, oracle)
    idle = replace(build, environment={**build.environment, "OPWRIGHT_SCHEDULE": "none"})
    with closing(Runner(contract, idle)) as runner:
        for trial in trials:
            elements, _ = sizes.cost(contract, trial.call)
            if elements > _MOST_LAUNCHED or trial.call.dtype not in contract.cuda_dtypes:
                continue
            case = builder.without_elements(trial.name, trial.call)
            try:
                outcome = runner.run(case, Settings())
            except CrashError as crash:
                yield Failure(Fault.CRASH, case, "emulated CUDA, launch", str(crash))
                continue
            if outcome.status not in (0, NO_ROOM):
                yield Failure(Fault.REFUSED, case, "emulated CUDA, launch", outcome.message)


def run_large(
    oracle: Oracle, trials: Iterable[Trial], builds: Mapping[str, Build], whole: bool
) -> LargeReport:
    """`builds` has some of "native", "sanitized", "emulated" and "gpu". Each stops at a failure."""
    contract, found = oracle.contract, LargeReport()
    answers: dict[str, Answer] = {}
    paces: dict[str, Pace] = defaultdict(Pace)

    emulator_paces: dict[str, Pace] = defaultdict(Pace)

    def answered(trial: Trial, length: int) -> Case | None:
        try:
            if length < found.too_long.get(trial.dimension, math.inf):
                if not paces[trial.dimension].allows(length):
                    raise MemoryError
                case, start = trial.build(), time.process_time()
                if not case.refusal and any(all(out.shape) for out in case.outputs):
                    answers[case.id] = Answer(oracle, case)
                paces[trial.dimension].add(length, time.process_time() - start)
                return case
        except MemoryError:
            if not trial.dimension:
                raise
            found.too_long[trial.dimension] = length
        return None

    with ExitStack() as stack:
        goldens, targets = {}, {}
        for name, build in builds.items():
            patient = replace(build, timeout=_KERNEL_SECONDS if whole else build.timeout)
            targets[name] = stack.enter_context(open_targets(contract, [patient]))
            goldens[name] = Golden(oracle, targets[name], answers)
            found.reports[name] = goldens[name].report
        launches = []
        for trial in trials:
            answers.clear()
            length = sizes.measure(contract, trial.call).get(trial.dimension, 0)
            case = answered(trial, length) if trial.is_computed else None
            if not (case and trial.is_emulated and emulator_paces[trial.dimension].allows(length)):
                launches.append(trial := replace(trial, is_emulated=False))
            if not case:
                continue
            for name, golden in goldens.items():
                golden.targets = _chosen(name, targets[name], trial, whole)
                if golden.targets and case.dtype in golden.dtypes and not golden.report.failures:
                    start = time.monotonic()
                    golden.run([case])
                    if name == "emulated":
                        emulator_paces[trial.dimension].add(length, time.monotonic() - start)
                        found.emulated_benchmarks += not trial.dimension
            found.benchmarks += not trial.dimension
            for name, value in sizes.measure(contract, case.call).items() if answers else ():
                found.reached[name].add(value)
    if "emulated" in builds:
        found.reports["emulated"].failures += _launch_failures(oracle, builds["emulated"], launches)
    return found
