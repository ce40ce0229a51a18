"""Which steps there are, and in which order they share the time and the card."""

import argparse
import hashlib
import math
import os
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from opwright import registry
from opwright.files import write_atomically
from opwright.first_run import summary
from opwright.first_run.folder import FAILED, PASSED, Folder, Outcome, Step
from opwright.first_run.targets import TARGETS
from opwright.first_run.workers import Lane, Workers

UNFINISHED = 3  # an exit status
_SIDE_BY_SIDE = ("reference", "selftest", "memcheck", "racecheck")
_KINDS = (*_SIDE_BY_SIDE, "wide", "targets", "bench", "inductor")
# Shares of the time: by when the checks make way for the timings, and when all stops.
_CHECKS_END, _END = 0.45, 0.97
# Of the card's memory: a worker's two contexts and its tensors, and the widest case.
_WORKER_BYTES, _WIDE_BYTES = 2e9, 54e9
_FEWEST_BESIDE_WIDE = 8


def _steps(entries: list[registry.Entry], device: str) -> list[Step]:
    def applies(kind: str, entry: registry.Entry) -> bool:
        contract = entry.contract
        dtypes = contract.cuda_dtypes if device == "cuda" else contract.cpu_dtypes
        if kind == "selftest" or not (dtypes and entry.has_sources):
            return kind == "selftest"  # which says why it is skipped
        if kind in ("reference", "bench", "inductor"):
            return any(dtype in dtypes for case in contract.bench for dtype in case.dtypes)
        return kind == "wide" or (device == "cuda" and (kind != "targets" or entry.key in TARGETS))

    return [Step(kind, entry.key) for kind in _KINDS for entry in entries if applies(kind, entry)]


def _stages(
    folder: Folder, steps: list[Step], jobs: int, memory: float
) -> Iterator[tuple[list[Lane], float]]:
    """Each with the share of the time by which it ends. A timing has the machine to itself."""

    def pending(*kinds: str) -> list[Step]:
        return folder.pending([step for step in steps if step.kind in kinds])

    def checks() -> list[Lane]:
        beside_wide = min(jobs - 1, (memory - _WIDE_BYTES) / _WORKER_BYTES)
        if pending("wide") and beside_wide >= _FEWEST_BESIDE_WIDE:
            return [(pending(*_SIDE_BY_SIDE), int(beside_wide)), (pending("wide"), 1)]
        return [(pending(*_SIDE_BY_SIDE), max(1, int(min(jobs, memory / _WORKER_BYTES))))]

    yield checks(), _CHECKS_END
    yield [(pending("targets", "bench"), 1)], _END
    yield checks(), _END
    yield [(pending("wide"), 1)], _END
    yield [(pending("bench"), 1)], _END  # the noisy cases again
    yield [(pending("inductor"), 1)], _END  # it compiles for seconds in each case


def _look_at_device(options: argparse.Namespace, deadline: float) -> Outcome:
    """Raises ValueError if nothing can run on it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, step = Folder(Path(scratch)), Step("device")
        Workers(options.device, folder, options.patience).run([([step], 1)], deadline)
        found = folder.outcome(step)
    if found and found.verdict == FAILED:
        raise ValueError(f"nothing can run on {options.device}: {found.detail}")
    if not found or found.verdict != PASSED:
        raise ValueError(f"the time ran out before {options.device} answered; raise --minutes")
    return found


def _claim(folder: Folder, device: str, name: str) -> None:
    """A folder's results are all of one device and one build."""
    sources = [(key, e.build_facts.get(device)) for key, e in registry.entries().items()]
    claim = {"name": name, "build": hashlib.sha256(repr(sources).encode()).hexdigest()}
    if not (earlier := folder.outcome(Step("device"))):
        if folder.runs():
            raise ValueError(f"{folder.path} has other benchmarks' artifacts. Give another --out.")
        folder.save(Step("device"), Outcome(PASSED, data=claim))
    elif earlier.data != claim:
        which = "another build" if earlier.data["name"] == name else earlier.data["name"]
        raise ValueError(f"{folder.path} has the results of {which}. Give another --out.")


def _summarise(folder: Folder, name: str, steps: list[Step]) -> str:
    outcomes = {step: folder.outcome(step) or Outcome(summary.NOT_REACHED) for step in steps}
    runs = [run for run in folder.runs() if Step("bench", run.op) in outcomes]
    text = summary.render(name, outcomes, runs)
    write_atomically(folder.path / "summary.txt", text)
    return text


def first_run(options: argparse.Namespace) -> int:
    """The exit status. Raises ValueError if the run cannot begin."""
    start, seconds, folder = time.monotonic(), 60 * options.minutes, Folder(options.out)
    jobs = len(os.sched_getaffinity(0)) if options.jobs is None else options.jobs
    if not (seconds > 0 and jobs > 0 and options.patience > 0):
        raise ValueError("--minutes, --jobs and --patience must be above 0")
    steps = _steps(registry.select(options.op), options.device)
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        device = _look_at_device(options, start + _END * seconds).data
        _claim(folder, options.device, device["name"])
        workers = Workers(options.device, folder, options.patience)
        try:
            for lanes, end in _stages(folder, steps, jobs, device.get("bytes", math.inf)):
                _summarise(folder, device["name"], steps)
                workers.run(lanes, start + end * seconds)
        except KeyboardInterrupt:
            print("It was interrupted.")
    finally:
        signal.signal(signal.SIGTERM, handler)
    print(_summarise(folder, device["name"], steps), end="")
    if folder.runs():
        print(f"Import them with: tools/bazel run //bench:update_baseline -- --from {folder.path}")
    if unfinished := folder.pending(steps):
        print("Run the same command again to go on from here.")
    if any(folder.verdict(step) == FAILED for step in steps):
        return 1
    return UNFINISHED if unfinished else 0
