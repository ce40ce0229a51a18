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
from opwright.bench.timing import cuda_timer, host_timer, take_turns, windows
from opwright.bench.workload import HAS_TORCH, Workload
from opwright.contract.model import BenchCase
from opwright.registry import Entry

_ATTEMPTS = 60  # further turns, in wait for a quiet stretch
_RESIZINGS = 8  # in one calibration
_CALIBRATIONS = 6  # since the machine's speed may drift after one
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
    earlier: Sequence[Run] = ()  # whose good measurements need not be taken again
    notes: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        machine.keep_freed_memory()

    def _calibrate(self, workload: Workload) -> None:
        low, high = CALIBRATED_SECONDS
        for _ in range(_RESIZINGS):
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
            workload.resize(case)

    def _flaws(self, m: Measurement) -> tuple[int, float]:
        return m.noisy + m.languages_disagree + (self.calibrate and not m.is_calibrated), m.noise

    def _earlier(self, job: Job) -> Measurement | None:
        entry, languages = job.entry, {"python", "c"} if self.lang == "both" else {self.lang}
        wanted = (entry.name, self.sku(entry), entry.build_facts[self.device], self.calibrate)
        for run in self.earlier:
            for m in (
                run.measurements
                if (run.op, run.sku, run.source_hash, run.calibrated) == wanted
                else ()
            ):
                if (m.case, m.dtype, set(m.samples)) == (
                    job.name,
                    job.dtype,
                    languages,
                ) and not self._flaws(m)[0]:
                    return m
        return None

    def measure(self, job: Job) -> Measurement:
        """Repeats a measurement that is noisy or otherwise flawed. Returns the best attempt."""
        workload = Workload(job.entry, job.case, job.dtype, self.device, job.data)
        agreement, attempts = workload.check(), []
        for _ in range(_CALIBRATIONS if self.calibrate else 1):
            if self.calibrate:
                self._calibrate(workload)
            for attempt in itertools.islice(self._attempts(job, workload, agreement), _ATTEMPTS):
                if not self._flaws(attempt)[0]:
                    return attempt
                attempts.append(attempt)
                if (
                    self.calibrate
                    and not any(m.is_calibrated for m in attempts[-15:])
                    and len(attempts) % 15 == 0
                ):
                    break
        return min(attempts, key=self._flaws)

    def _attempts(self, job: Job, workload: Workload, agreement: str) -> Iterator[Measurement]:
        own, peers = workload.own_timers(self.lang), workload.peer_timers(self.peers, self.notes)
        timers = own | peers | {"copy": workload.copy_timer()}
        # The copy evicts the inputs. Without this turn, ours alone would pay to bring them back.
        timers["discarded"] = next(iter(own.values()))
        for samples in windows(timers, together=own):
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

    def run(self, jobs: Sequence[Job]) -> Iterator[Run]:
        """Each operator's run, as soon as it is complete. An operator's jobs must be adjacent."""
        try:
            from tqdm import tqdm
        except ImportError:  # the wheel does not insist on it
            progress = jobs
        else:
            interval = 0.1 if sys.stderr.isatty() else 15
            progress = tqdm(
                jobs, "checking and timing", unit="case", leave=False, mininterval=interval
            )
        for entry, own in itertools.groupby(progress, lambda job: job.entry):
            yield self.run_of(entry, [self._earlier(job) or self.measure(job) for job in own])
