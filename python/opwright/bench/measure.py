"""From a contract's benchmark cases to a Run."""

import datetime
import functools
import itertools
import statistics
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from opwright.bench import machine
from opwright.bench.artifact import CALIBRATED_SECONDS, Measurement, Run, Sku
from opwright.bench.options import PEERS
from opwright.bench.scaling import scaled
from opwright.bench.timing import cuda_timer, host_timer, take_turns
from opwright.bench.workload import HAS_TORCH, Workload
from opwright.contract.model import BenchCase
from opwright.registry import Entry

_ATTEMPTS = 8  # at a quiet measurement, and at a size that takes the calibrated time
_CALIBRATIONS = 4  # since the machine's speed may drift after one
_MOST_BYTES = {"cpu": 2**31, "cuda": 2**34}  # calibration grows no case beyond this


@dataclass(frozen=True)
class Job:
    entry: Entry
    name: str
    case: BenchCase
    dtype: str
    data: Mapping[str, np.ndarray] = field(default_factory=dict)


@functools.cache
def _peak_flops(device: str) -> float | None:
    if not HAS_TORCH:
        return None
    import torch

    side = 8192 if device == "cuda" else 1024
    matrix = torch.randn(side, side, device=device)
    timer = (cuda_timer if device == "cuda" else host_timer)(lambda: matrix @ matrix)
    return float(f"{2 * side**3 / min(take_turns({'product': timer}, 3)['product']):.4g}")


@dataclass
class Bench:
    device: str = "cpu"
    lang: str = "python"
    peers: Sequence[str] = PEERS
    calibrate: bool = False
    notes: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        machine.keep_freed_memory()

    def _calibrated(self, workload: Workload) -> Workload:
        low, high = CALIBRATED_SECONDS
        for _ in range(_ATTEMPTS):
            seconds = statistics.median(
                next(iter(take_turns(workload.own_timers(self.lang), 5).values()))
            )
            if 1.2 * low <= seconds <= 0.85 * high:
                break
            # Short of the full step, since a case slows down more than in proportion as it leaves a
            # cache.
            factor = min(
                ((low * high) ** 0.5 / seconds) ** 0.85, _MOST_BYTES[self.device] / workload.bytes
            )
            case = scaled(workload.contract, workload.case, factor)
            if case == workload.case:
                break
            workload = Workload(workload.entry, case, workload.dtype, self.device)
        return workload

    def _flaws(self, m: Measurement) -> tuple[int, float]:
        return m.noisy + m.languages_disagree + (self.calibrate and not m.is_calibrated), m.noise

    def measure(self, job: Job) -> Measurement:
        """Repeats a measurement that is noisy or otherwise flawed. Returns the best attempt."""
        workload = Workload(job.entry, job.case, job.dtype, self.device, job.data)
        attempts = []
        for _ in range(_CALIBRATIONS if self.calibrate else 1):
            workload = self._calibrated(workload) if self.calibrate else workload
            for attempt in itertools.islice(self._attempts(job, workload), _ATTEMPTS):
                if not self._flaws(attempt)[0]:
                    return attempt
                attempts.append(attempt)
        return min(attempts, key=self._flaws)

    def _attempts(self, job: Job, workload: Workload) -> Iterator[Measurement]:
        agreement = workload.check()
        own, peers = workload.own_timers(self.lang), workload.peer_timers(self.peers, self.notes)
        timers = own | peers | {"copy": workload.copy_timer()}
        while True:
            samples = take_turns(timers, together=own)
            yield Measurement(
                case=job.name,
                dtype=job.dtype,
                shapes={name: list(shape) for name, shape in workload.case.shapes.items()},
                attributes=dict(workload.case.attributes),
                bytes=workload.bytes,
                flops=workload.flops,
                agreement=agreement,
                samples={name: samples[name] for name in own},
                peer_samples={name: samples[name] for name in peers},
                copy_samples=samples["copy"],
            )

    def sku(self, entry: Entry) -> Sku:
        return machine.sku(self.device, entry.build_facts["nvcc"])

    def run_of(self, entry: Entry, measurements: list[Measurement]) -> Run:
        return Run(
            op=entry.name,
            sku=self.sku(entry),
            source_hash=entry.build_facts[self.device],
            created=datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
            calibrated=self.calibrate,
            versions=machine.peer_versions(),
            peak_flops=_peak_flops(self.device),
            measurements=measurements,
        )

    def run(self, jobs: Sequence[Job]) -> list[Run]:
        by_op: dict[Entry, list[Measurement]] = {}
        try:
            from tqdm import tqdm
        except ImportError:  # the wheel does not insist on it
            progress = jobs
        else:
            progress = tqdm(
                jobs,
                desc="checking and timing",
                unit="case",
                leave=False,
                mininterval=0.1 if sys.stderr.isatty() else 15,
            )
        for job in progress:
            by_op.setdefault(job.entry, []).append(self.measure(job))
        return [self.run_of(entry, measurements) for entry, measurements in by_op.items()]
