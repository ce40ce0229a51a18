"""`opwright bench`, which is also //bench."""

import argparse
import importlib.util
import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from opwright import registry
from opwright.bench import artifact, baselines, machine, memory, table
from opwright.bench.artifact import Run, case_name
from opwright.bench.disputes import is_disputed
from opwright.bench.inputs import HAS_TORCH, NoDataError
from opwright.bench.measure import Bench, Job
from opwright.bench.options import PEERS, default_folder
from opwright.bench.workload import Workload, WrongResultError
from opwright.contract.dtypes import DTYPES
from opwright.files import write_atomically


def _baseline(entry: registry.Entry, sku: artifact.Sku) -> Run | None:
    stored = baselines.entries(entry.folder / "baselines.json")
    if sku.id in stored:
        return baselines.read_entry(sku.id, stored[sku.id], entry.name)
    print(
        f"{entry.name} has no baseline for {sku.id}, so nothing is compared. It has: "
        f"{', '.join(stored) or 'none'}."
    )
    return None


def _jobs_of(entry: registry.Entry, options: argparse.Namespace, notes: set[str]) -> Iterator[Job]:
    contract = entry.contract
    if options.compare:
        baseline = _baseline(entry, machine.sku(entry, options.device))
        cases = [(m.case, m.bench_case) for m in baseline.measurements] if baseline else []
    else:
        listed = contract.bench_memory if options.memory else contract.bench
        cases = [(case_name(case), case) for case in listed]
    if not entry.has_sources:
        notes.add(f"{entry.key} was skipped: its wheel was built without sources")
        return
    supported = contract.cpu_dtypes if options.device == "cpu" else contract.cuda_dtypes
    for name, case in cases:
        for dtype in case.dtypes:
            if not DTYPES[dtype].in_numpy and not HAS_TORCH:
                notes.add(f"{dtype} was not timed, and no torch peer: torch cannot be imported")
            elif dtype in supported and dtype in (options.dtype or supported):
                yield Job(entry, name, case, dtype)


def _jobs(options: argparse.Namespace, notes: set[str]) -> list[Job]:
    if options.device == "cuda" and not (HAS_TORCH and __import__("torch").cuda.is_available()):
        raise ValueError("--device cuda needs a GPU, and a CUDA build of torch that can see it")
    jobs = [job for entry in registry.select(options.op) for job in _jobs_of(entry, options, notes)]
    if not jobs:
        field = "bench_memory" if options.memory else "bench"
        raise ValueError(f"there is nothing to time: no case of `{field}` fits these options")
    return jobs


def _profile(job: Job, device: str, seconds: float) -> int:
    workload = Workload(job.entry, job.case, job.dtype, device)
    timer, calls, until = workload.timer(workload.call), 0, time.monotonic() + seconds
    while not calls or time.monotonic() < until:
        timer(8)
        calls += 8
    print(f"{job.entry.name} {job.dtype} {job.name}: {calls} calls")
    return 0


def _regressions(runs: Sequence[Run]) -> int:
    count = 0
    for run in runs:
        entry = next(e for e in registry.select([run.op]) if e.key == run.op)
        if baseline := _baseline(entry, run.sku):
            changes = list(baselines.compare(baseline, run))
            if not changes:
                raise ValueError(
                    f"no case of {run.op} has its baseline's size. Use --compare without --from."
                )
            print(f"\n{table.render_changes(run.op, changes)}")
            count += sum(change.regressed for change in changes)
    print(f"\n{count} regression{'s' * (count != 1)} beyond the noise.")
    return count


def _memory(options: argparse.Namespace, folder: Path) -> int:
    if options.source or options.report or options.resume or options.profile is not None:
        raise ValueError("--memory goes with none of --from, --report, --resume and --profile")
    notes: set[str] = set()
    jobs, usages = _jobs(options, notes), []
    folder.mkdir(parents=True, exist_ok=True)  # before the work, in case it cannot be made
    for entry, own in itertools.groupby(jobs, lambda job: job.entry):
        measured = []
        for job in own:
            try:
                measured.append(memory.measure(job, options.device, notes))
            except NoDataError as error:
                notes.add(str(error))
        if not measured:
            continue
        facts = {
            "source_hash": entry.build_facts[options.device],
            "versions": machine.peer_versions(),
        }
        memory.save(measured, machine.sku(entry, options.device), facts, folder)
        usages += measured
    text = memory.render(usages, machine.sku(jobs[0].entry, options.device))
    print("\n".join([text, *sorted(notes), f"Artifacts: {folder / 'memory'}"]))
    return 0


def bench(options: argparse.Namespace) -> int:
    for_models = [f"--peer {peer}" for peer in options.peer or [] if peer not in PEERS]
    for_models += ["--layers"] * (options.layers is not None)
    for_models += ["--training"] * options.training
    for_models += ["--profile without SECONDS"] * (options.profile is True)
    if for_models:
        raise ValueError(f"{', '.join(for_models)} goes only with --models or --model")
    folder = options.source or options.out or default_folder()
    if options.memory:
        return _memory(options, folder)
    if options.report and not importlib.util.find_spec("matplotlib"):
        raise ValueError("--report needs matplotlib for its plots: pip install 'opwright[report]'")
    entries = registry.select(options.op)
    runner = Bench(options.device, options.lang, options.peer or PEERS, options.calibrate)
    if options.source:
        runs = artifact.load_folder(folder, options.op and [entry.key for entry in entries])
    else:
        jobs = _jobs(options, runner.notes)
        if options.profile is not None:
            return _profile(jobs[0], options.device, options.profile)
        folder.mkdir(parents=True, exist_ok=True)  # before the work, in case it cannot be made
        if options.resume and any(folder.glob("*.*.json")):
            runner.earlier = artifact.load_folder(folder)
        runs = []
        try:
            for run in runner.run(jobs):
                artifact.save(run, folder)
                runs.append(run)
        except WrongResultError as error:
            print(error)
            return 1
        if not runs:
            raise ValueError(f"nothing could be timed. {'. '.join(sorted(runner.notes))}")

    print("\n".join([table.render(runs), *sorted(runner.notes), f"Artifacts: {folder}"]))
    if options.report:
        from opwright.bench import page

        path = folder / "report.html" if options.report is True else options.report
        write_atomically(path, page.render(runs))
        print(f"Report: {path}")
    regressed = options.compare and _regressions(runs)
    measurements = [m for run in runs for m in run.measurements]
    return int(bool(regressed) or any(m.languages_disagree or is_disputed(m) for m in measurements))
