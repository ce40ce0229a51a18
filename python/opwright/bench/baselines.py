"""An operator's baselines.json: one imported run for each SKU."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from opwright.bench import artifact
from opwright.bench.artifact import NOISE_LIMIT, Measurement, Run, case_name, noise_of
from opwright.contract import Contract


def entries(path: Path) -> dict[str, object]:
    """The stored runs by SKU, unread."""
    if not path.exists():
        return {}
    record = artifact.read_json(path)
    artifact.check_version(record, str(path))
    if not isinstance(record.get("baselines"), dict):
        raise ValueError(f"{path} has no `baselines`. Restore it from version control.")
    return dict(record["baselines"])


def read_entry(sku: str, record: object, op: str) -> Run:
    run = Run.from_json(record, f"the baseline of {op} for {sku}")
    if (run.sku.id, run.op) != (sku, op):
        raise ValueError(
            f"the baseline of {op} for {sku} was edited by hand: it is a run of {run.op} on "
            f"{run.sku.id}."
        )
    return run


def load(path: Path, op: str) -> dict[str, Run]:
    return {sku: read_entry(sku, record, op) for sku, record in entries(path).items()}


def missing_cases(contract: Contract, run: Run) -> list[str]:
    supported = contract.dtypes if run.sku.device == "cpu" else contract.cuda_dtypes
    measured = {(m.case, m.dtype) for m in run.measurements}
    wanted = [(case_name(c), d) for c in contract.bench for d in c.dtypes if d in supported]
    return [f"{dtype} {name}" for name, dtype in wanted if (name, dtype) not in measured]


def noisy_cases(run: Run) -> list[str]:
    return [f"{m.dtype} {m.case} ({m.noise:.1%})" for m in run.measurements if m.noisy]


def check_importable(run: Run, contract: Contract, source_hash: str) -> None:
    refusal = f"the run of {run.op} on {run.sku.id} cannot be a baseline"
    if run.source_hash != source_hash:
        hashes = f"{run.source_hash[:12]}, and the kernel is now {source_hash[:12]}"
        raise ValueError(f"{refusal}: it is of other source ({hashes}). Run the benchmark again.")
    if noisy := noisy_cases(run):
        raise ValueError(
            f"{refusal}: it is noisy in {', '.join(noisy)}. Repeat those cases with --resume."
        )
    if disputed := [m for m in run.measurements if m.agreement.startswith("disputed")]:
        raise ValueError(
            f"{refusal}: {disputed[0].dtype} {disputed[0].case} is {disputed[0].agreement}. Mend "
            "the peer or the reference, and run the benchmark again."
        )
    if missing := missing_cases(contract, run):
        raise ValueError(f"{refusal}: it lacks {', '.join(missing)}. Run it again without --dtype.")


def store(path: Path, run: Run) -> None:
    """Makes `run` its SKU's baseline. The other SKUs' entries stay as they are."""
    stored = entries(path) | {run.sku.id: run.to_json()}
    artifact.write_json(
        path, {"format_version": artifact.FORMAT_VERSION, "baselines": dict(sorted(stored.items()))}
    )


@dataclass(frozen=True)
class Change:
    now: Measurement
    peer: str
    before: float  # the peer's time over ours
    after: float
    margin: float  # the relative change that noise explains

    @property
    def regressed(self) -> bool:
        return self.after < self.before / (1 + self.margin)


def _ratios(measurement: Measurement, peer: str) -> list[float]:
    """Turn by turn, so that whatever slowed the machine for a while cancels."""
    theirs = measurement.peer_samples.get(peer, measurement.copy_samples)
    if len(theirs) != len(measurement.own_samples):  # it was too slow to take turns
        return [a / b for a in theirs for b in measurement.own_samples]
    return [a / b for a, b in zip(theirs, measurement.own_samples, strict=True)]


def _change(old: Measurement, new: Measurement) -> Change:
    """Against the baseline's fastest peer, or else the copy."""
    peer = min(old.peers.keys() & new.peers.keys(), key=old.peers.__getitem__, default="copy")
    before, after = _ratios(old, peer), _ratios(new, peer)
    margin = max(NOISE_LIMIT, 2 * math.hypot(noise_of(before), noise_of(after)))
    return Change(new, peer, statistics.median(before), statistics.median(after), margin)


def compare(baseline: Run, run: Run) -> Iterator[Change]:
    """For each case that both have at one size."""
    if baseline.sku != run.sku:
        raise ValueError(
            f"a run on {run.sku.id} is not compared with a baseline from {baseline.sku.id}"
        )
    for old in baseline.measurements:
        for new in run.measurements:
            if new.bench_case == old.bench_case:
                yield _change(old, new)


def as_successor(path: Path, run: Run, reason: str = "") -> Run:
    """`run` as it may replace its SKU's baseline: if it is slower, only with a reason.

    Cases are matched by name, since calibration gives a slower kernel a smaller size.
    """
    record = entries(path).get(run.sku.id)
    try:
        baseline = read_entry(run.sku.id, record, run.op)
    except ValueError:  # there is none, or it was edited by hand and says nothing
        return run
    if replace(baseline, slower_because="").to_json()["seal"] == run.to_json()["seal"]:
        return baseline
    earlier = {(m.case, m.dtype): m for m in baseline.measurements}
    changes = [_change(old, m) for m in run.measurements if (old := earlier.get((m.case, m.dtype)))]
    slower = [
        f"{c.now.dtype} {c.now.case} (from {c.before:.2f}x to {c.after:.2f}x against {c.peer})"
        for c in changes
        if c.regressed
    ]
    if slower and not reason.strip():
        raise ValueError(
            f"the run of {run.op} on {run.sku.id} is slower than its baseline, in "
            f"{', '.join(slower)}. Make it as fast again, or say why it may be slower with "
            '--reason "...".'
        )
    return replace(run, slower_because=reason.strip() if slower else "")
