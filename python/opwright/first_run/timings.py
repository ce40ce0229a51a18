"""The steps that check and time a contract's benchmark cases."""

import functools
from dataclasses import replace

from opwright import registry
from opwright.bench import artifact, baselines, machine, table
from opwright.bench.artifact import case_name
from opwright.bench.disputes import is_disputed
from opwright.bench.inputs import HAS_TORCH, NoDataError
from opwright.bench.measure import Bench, Job
from opwright.bench.options import PEERS
from opwright.bench.workload import Workload
from opwright.contract.dtypes import DTYPES
from opwright.first_run.folder import FAILED, NOISY, PASSED, SKIPPED, Outcome, Progress, Step, Task

# How long a flawed case is tried again: while others are still to be timed, and afterwards.
_FIRST_SECONDS, _LATER_SECONDS = 3, 15


def _jobs(task: Task) -> dict[str, Job]:
    entry = registry.find(task.step.op)
    contract = entry.contract
    supported = contract.cuda_dtypes if task.device == "cuda" else contract.cpu_dtypes
    return {
        f"{dtype} {case_name(case)}": Job(entry, case_name(case), case, dtype)
        for case in contract.bench
        for dtype in case.dtypes
        if dtype in supported
    }


def obstacle(task: Task) -> str:
    """Why this operator is not timed, if it is not."""
    if task.device == "cuda" and not (HAS_TORCH and __import__("torch").cuda.is_available()):
        return "timing needs a CUDA build of torch that can see the GPU"
    if not HAS_TORCH and not all(DTYPES[job.dtype].in_numpy for job in _jobs(task).values()):
        return "timing its dtypes needs torch"
    for kind in ("selftest", "reference", "bench"):
        if task.folder.verdict(Step(kind, task.step.op)) == FAILED:
            return f"its {kind} step failed"
    return ""


def reference(task: Task, progress: Progress) -> Outcome:
    """The references mostly keep the host busy, so they run beside the selftest."""
    if reason := obstacle(task):
        return Outcome(SKIPPED, reason)
    agreements = {}
    for name, job in _jobs(task).items():
        progress(name)
        try:
            agreements[name] = Workload(job.entry, job.case, job.dtype, task.device).checker()()
        except NoDataError as error:
            return Outcome(SKIPPED, str(error))
        print(f"{name}: {agreements[name]}")
    unchecked = sorted({how for how in agreements.values() if how.startswith("not checked")})
    if len(unchecked) == len({*agreements.values()}):
        return Outcome(SKIPPED, "; ".join(unchecked), data=agreements)
    return Outcome(PASSED, f"{len(agreements)} cases", unchecked, agreements)


@functools.cache
def _bench(device: str, with_inductor: bool) -> Bench:
    peers = [peer for peer in PEERS if with_inductor or peer != "inductor"]
    return Bench(device, "both", peers, calibrate=True)


def bench(task: Task, progress: Progress) -> Outcome:
    """Each case is saved as it is timed, so that a step that is cut short loses only one."""
    if reason := obstacle(task):
        return Outcome(SKIPPED, reason)
    folder, entry, kind = task.folder, registry.find(task.step.op), task.step.kind
    runner, part = _bench(task.device, kind == "inductor"), f"partial/{kind}"
    checked = folder.outcome(Step("reference", entry.key)) or Outcome(SKIPPED)
    runner.earlier, runner.notes = folder.runs(part, entry.key), set()
    timed = {f"{m.dtype} {m.case}": m for run in runner.earlier for m in run.measurements}
    run, jobs = runner.run_of(entry, list(timed.values())), _jobs(task)
    missing = [name for name in jobs if name not in timed]
    runner.most_seconds = _FIRST_SECONDS if missing else _LATER_SECONDS
    for name in missing or [name for name in jobs if not runner.earlier_of(jobs[name])]:
        progress(name)
        try:
            timed[name] = runner.measure(replace(jobs[name], agreement=checked.data.get(name, "")))
        except NoDataError as error:
            return Outcome(SKIPPED, str(error))
        measurements = [timed[each] for each in jobs if each in timed]
        run = replace(run, versions=machine.peer_versions(), measurements=measurements)
        artifact.save(run, folder.path / part)
    print(table.render([run]), *sorted(runner.notes), sep="\n")
    if disputed := next(filter(is_disputed, run.measurements), None):
        return Outcome(FAILED, f"{disputed.case} is {disputed.agreement}")
    if noisy := baselines.noisy_cases(run):
        return Outcome(NOISY, ", ".join(noisy))
    if kind == "inductor" or not folder.runs(op=entry.key):
        artifact.save(run, folder.path)
    flaws = {
        "a case is not sized to 1 to 2 ms": not all(m.is_calibrated for m in run.measurements),
        "C and Python disagree": any(m.languages_disagree for m in run.measurements),
        "Inductor ran in no case": kind == "inductor"
        and not any(kind in m.peers for m in run.measurements),
    }
    return Outcome(PASSED, f"{len(timed)} cases", [flaw for flaw in flaws if flaws[flaw]])
