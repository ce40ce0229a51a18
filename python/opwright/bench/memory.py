"""`bench --memory`: what a call needs beyond its inputs and results, beside torch eager."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from opwright.bench import artifact, table
from opwright.bench.artifact import Sku
from opwright.bench.footprint import Footprint, Request
from opwright.bench.inputs import Inputs
from opwright.bench.measure import Job
from opwright.tabular import aligned

_OURS = "ours"


@dataclass(frozen=True)
class Usage:
    """One case in one dtype."""

    op: str
    case: str
    dtype: str
    input_bytes: int
    footprints: dict[str, Footprint]  # "ours", and "eager" if it ran


def _in_fresh_process(request: Request) -> Footprint | None:
    """None if there is no such peer. Raises ChildProcessError if the call fails."""
    done = subprocess.run(
        [sys.executable, "-m", "opwright.bench.footprint"],
        input=pickle.dumps(request),
        capture_output=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    if done.returncode < 0:
        raise ChildProcessError(f"signal {-done.returncode} ended it; memory may have run out")
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        raise ChildProcessError("".join(lines[-1:])[:200])
    answer = json.loads(done.stdout.splitlines()[-1])
    return Footprint(**answer) if answer else None


def _chosen_data(job: Job, device: str) -> tuple[dict[str, Any], int]:
    """`bench_data` runs here, since it may call operators, whose caches would then be warm.

    Also returns the inputs' size.
    """
    inputs = Inputs(job.entry, job.dtype, device)
    arguments = inputs.random(job.case)
    replacements = inputs.replacements(arguments)
    inputs.overwrite(arguments, replacements)
    size = sum(arguments[name].nbytes for name in job.case.shapes)
    return {name: arguments[name] for name in replacements}, size


def measure(job: Job, device: str, notes: set[str]) -> Usage:
    (data, input_bytes), footprints = _chosen_data(job, device), {}
    for name, peer in {_OURS: None, "eager": "eager"}.items():
        request = Request(job.entry, job.case, job.dtype, device, peer, data)
        try:
            if footprint := _in_fresh_process(request):
                footprints[name] = footprint
        except ChildProcessError as error:
            where = f"{job.entry.name} in {job.dtype} at {job.name}"
            if not peer:
                raise ChildProcessError(f"{where} failed: {error}") from None
            notes.add(f"{where} has no {peer} peer: {error}")
    return Usage(job.entry.key, job.name, job.dtype, input_bytes, footprints)


def save(usages: Sequence[Usage], sku: Sku, facts: Mapping[str, Any], folder: Path) -> None:
    """One operator's, in a folder of their own, so that nothing takes them for timing runs."""
    record = {
        "format_version": artifact.FORMAT_VERSION,
        "op": usages[0].op,
        "sku": asdict(sku),
        **facts,
        "cases": [{k: v for k, v in asdict(usage).items() if k != "op"} for usage in usages],
    }
    artifact.write_json(folder / "memory" / f"{usages[0].op}.{sku.id}.json", record)


def _megabytes(count: int) -> str:
    return f"{count / 1e6:.1f} MB"


def _row(usage: Usage) -> Iterator[str]:
    ours, eager = usage.footprints[_OURS], usage.footprints.get("eager")
    yield from (usage.op, usage.dtype, usage.case)
    yield from map(_megabytes, (usage.input_bytes, ours.result_bytes, ours.extra_bytes))
    yield _megabytes(eager.extra_bytes) if eager else "-"
    yield table.duration(ours.seconds)
    yield f"{eager.seconds / ours.seconds:.2f}x" if eager else "-"


def render(usages: Sequence[Usage], sku: Sku) -> str:
    header = ["operator", "dtype", "case", "inputs", "results", "extra", "eager's", "time", "eager"]
    legend = "Extra is the peak beyond the inputs and results. A ratio is eager's time over ours."
    return f"{sku}. {legend}\n\n{aligned([header, *(list(_row(usage)) for usage in usages)], 3)}\n"
