"""From a contract's benchmark cases to a Run."""

import datetime
import itertools
import math
import statistics
import sys
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from opwright.bench import machine
from opwright.bench.artifact import Measurement, Run
from opwright.bench.calibration import Calibration
from opwright.bench.disputes import is_disputed
from opwright.bench.inputs import NoDataError
from opwright.bench.options import PEERS
from opwright.bench.peers import PeerError
from opwright.bench.timing import Timer, windows
from opwright.bench.workload import Workload
from opwright.contract.model import BenchCase
from opwright.registry import Entry

# How long one size may go on, in wait for a quiet stretch.
_MOST_TURNS, _MOST_SECONDS = 40, 10
# A calibrated case that is out of range for this many turns on end gets another size.
_DRIFTED_TURNS = 15
_MOST_SIZES = 4


@dataclass(frozen=True)
class Job:
    entry: Entry
    name: str
    case: BenchCase
    dtype: str
    data: Mapping[str, np.ndarray] = field(default_factory=dict)
    agreement: str = ""  # with the reference, if that was checked beforehand


@dataclass
class Bench:
    device: str = "cpu"
    lang: str = "python"
    peers: Sequence[str] = PEERS
    calibrate: bool = False
    earlier: Sequence[Run] = ()  # whose good measurements need not be taken again
    notes: set[str] = field(default_factory=set)
    most_seconds: float = math.inf  # after which a flawed case is not tried again
    _peak_flops: float = 0.0  # the best so far: a busy moment can only lower it

    def __post_init__(self) -> None:
        machine.keep_freed_memory()

    def _flaws(self, m: Measurement) -> int:
        return m.noisy + m.languages_disagree + (self.calibrate and not m.is_calibrated)

    def _is_like_this(self, run: Run, entry: Entry) -> bool:
        return (
            run.op == entry.key
            and run.sku == machine.sku(entry, self.device)
            and run.source_hash == entry.build_facts[self.device]
            and run.calibrated == self.calibrate
        )

    def earlier_of(self, job: Job) -> Measurement | None:
        """A flawless measurement of this job, if there is one already."""
        languages = {"python", "c"} if self.lang == "both" else {self.lang}
        runs = [run for run in self.earlier if self._is_like_this(run, job.entry)]
        for m in (m for run in runs for m in run.measurements):
            is_this_job = m.case == job.name and m.dtype == job.dtype
            is_good = not self._flaws(m) and not is_disputed(m)
            if is_this_job and set(m.samples) == languages and is_good:
                return m
        return None

    def measure(self, job: Job) -> Measurement:
        """Repeats a measurement that is noisy or otherwise flawed. Returns the best attempt."""
        workload = Workload(job.entry, job.case, job.dtype, self.device, job.data)
        check = (lambda: job.agreement) if job.agreement else workload.checker()
        calibration = Calibration(workload, self.lang)
        if self.calibrate:
            calibration.search()
        # The reference and Inductor's compiler each keep one core busy, for seconds.
        with ThreadPoolExecutor(1) as pool:
            checking = pool.submit(check)
            peers = workload.peer_timers(self.peers, self.notes)
        agreement = checking.result()
        attempts: list[Measurement] = []
        deadline = time.monotonic() + self.most_seconds
        for _ in range(_MOST_SIZES if self.calibrate else 1):
            if attempts:
                timed = workload.case
                calibration.correct(
                    statistics.median(m.seconds for m in attempts[-_DRIFTED_TURNS:])
                )
                if workload.case != timed:
                    peers = workload.peer_timers(self.peers, self.notes)
            for attempt in self._attempts(job, workload, peers, agreement):
                if not self._flaws(attempt):
                    return attempt
                attempts.append(attempt)
                if time.monotonic() > deadline:
                    return self._best(attempts)
        return self._best(attempts)

    def _best(self, attempts: Sequence[Measurement]) -> Measurement:
        return min(attempts, key=lambda m: (self._flaws(m), m.noise))

    def _attempts(
        self, job: Job, workload: Workload, peers: dict[str, Timer], agreement: str
    ) -> Iterator[Measurement]:
        """It starts again without a peer that fails."""
        while True:
            try:
                yield from self._turns(job, workload, peers, agreement)
                return
            except PeerError as error:
                del peers[str(error)]

    def _turns(
        self, job: Job, workload: Workload, peers: dict[str, Timer], agreement: str
    ) -> Iterator[Measurement]:
        """A measurement after each further turn, while this size may yet give a better one."""
        own = workload.own_timers(self.lang)
        turns = windows(own | peers | workload.traffic_timers(), together=own)
        case, deadline = workload.case, time.monotonic() + _MOST_SECONDS
        drifted: deque[bool] = deque(maxlen=_DRIFTED_TURNS)
        for samples in itertools.islice(turns, _MOST_TURNS):
            attempt = Measurement(
                case=job.name,
                dtype=job.dtype,
                shapes={name: list(shape) for name, shape in case.shapes.items()},
                attributes=dict(case.attributes),
                orders={name: list(order) for name, order in case.orders.items()},
                listed=case.listed,
                bytes=workload.bytes,
                flops=workload.flops,
                agreement=workload.dispute or agreement,
                samples={name: samples[name] for name in own},
                peer_samples={name: samples[name] for name in peers},
                copy_samples=samples["copy"],
                read_samples=samples.get("read", []),
            )
            yield attempt
            drifted.append(self.calibrate and not attempt.is_calibrated)
            if sum(drifted) == _DRIFTED_TURNS or time.monotonic() > deadline:
                return

    def run_of(self, entry: Entry, measurements: list[Measurement]) -> Run:
        if self.device == "cpu" or not self._peak_flops:  # on a GPU it takes half a second
            self._peak_flops = max(self._peak_flops, machine.peak_flops(self.device))
        return Run(
            op=entry.key,
            sku=machine.sku(entry, self.device),
            source_hash=entry.build_facts[self.device],
            created=datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
            calibrated=self.calibrate,
            versions=machine.peer_versions(),
            peak_flops=self._peak_flops,
            measurements=measurements,
        )

    def run(self, jobs: Sequence[Job]) -> Iterator[Run]:
        """Each operator's run, as soon as it is complete. An operator's jobs must be adjacent."""
        interval = 0.1 if sys.stderr.isatty() else 15
        progress = tqdm(jobs, "checking and timing", unit="case", leave=False, mininterval=interval)
        for entry, own in itertools.groupby(progress, lambda job: job.entry):
            measurements = []
            for job in own:
                try:
                    measurements.append(self.earlier_of(job) or self.measure(job))
                except NoDataError as error:
                    self.notes.add(str(error))
            if measurements:
                yield self.run_of(entry, measurements)
