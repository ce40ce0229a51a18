"""Tests, times and weighs the operators whose machine code differs."""

import functools
import json
import math
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from opwright.bench.artifact import case_name
from opwright.contract.model import BenchCase
from opwright.findings import GAP, Finding
from opwright.registry import Entry
from tools.gate.findings import build_errors
from tools.gate.optimise import elf, turns
from tools.gate.optimise.effect import Effect
from tools.gate.optimise.processes import CallError, Process, Usage
from tools.gate.optimise.revisions import BuildError, Pair, Version, say
from tools.gate.optimise.tree import Tree
from tools.gate.optimise.workload import Workload
from tools.profile import cubins
from tools.workspace import BAZEL, REPOSITORY

# The gate's rules on whether results are right; without CUDA's, if that has not changed.
_RULES, _CPU_RULES = "EXEC-", "EXEC-(?!emulated|gpu)"
# In a batch. On a GPU each waits for the L2 cache to be overwritten.
_MOST_CPU_CALLS, _MOST_GPU_CALLS = 1000, 4
_WATCHED_SECONDS, _MOST_WAITING = 0.2, 0.2


@dataclass(frozen=True)
class Row:
    """One case, in one dtype on one device."""

    op: str
    device: str
    dtype: str
    case: str
    # Before and after: the bytes at the peak, beyond the inputs and results, by kind.
    memory: tuple[dict[str, int], dict[str, int]]
    effect: Effect | None = None  # a case of `bench_memory` is not timed

    def __str__(self) -> str:
        return f"{self.op} {self.dtype} {self.case}{' on cuda' * (self.device == 'cuda')}"


@dataclass
class Measurements:
    rows: list[Row] = field(default_factory=list)
    tested: list[str] = field(default_factory=list)
    wrong: list[Finding] = field(default_factory=list)
    untimed: list[str] = field(default_factory=list)  # each with the reason
    machines: dict[str, str] = field(default_factory=dict)  # by device


@dataclass(frozen=True)
class _Job:
    pair: Pair
    device: str
    dtype: str
    case: BenchCase
    is_timed: bool
    is_new: bool  # the base's contract lacks the case


def _failures(pair: Pair, device: str) -> list[Finding]:
    say(f"Testing {pair.name}")
    target = pair.after.op.target("gate")
    rules = _RULES if "cuda" in pair.causes else _CPU_RULES
    flags = ["--color=no", "--noshow_progress"]
    done = pair.after.tree.bazel("run", *flags, target, "--", "--device", device, "--rules", rules)
    if done.returncode:
        message = f"{target} does not build or run:\n{build_errors(done.stderr)}"
        return [Finding("OPT-correct", GAP, message, f"mend what `{BAZEL} run {target}` reports")]
    findings = (Finding(**each) for each in json.loads(done.stdout.splitlines()[-1])["findings"])
    return [
        Finding("OPT-correct", GAP, f"{pair.name}, {each.rule}: {each.message}", each.fix)
        for each in findings
        if each.verdict == GAP
    ]


def _jobs(pair: Pair, device: str) -> Iterator[_Job]:
    """The cases of both contracts, so that none is escaped by dropping it."""
    contracts = pair.before.contract, pair.after.contract
    before, after = (set(c.dtypes if device == "cpu" else c.cuda_dtypes) for c in contracts)
    seen = set()
    for kind in ("bench", "bench_memory"):
        for is_new, contract in enumerate(contracts):
            for case in getattr(contract, kind):
                for dtype in case.dtypes:
                    if dtype in before & after and (case_name(case), dtype) not in seen:
                        seen.add((case_name(case), dtype))
                        yield _Job(pair, device, dtype, case, kind == "bench", bool(is_new))


def _why_untimed(pair: Pair, device: str, jobs: Sequence[_Job]) -> str | None:
    calls = [
        [(p.name, p.type) for p in (*version.contract.params, *version.contract.results)]
        for version in (pair.before, pair.after)
    ]
    if calls[0] != calls[1]:
        return "its arguments differ from the base's"
    if device == "cuda" and not pair.has_cuda_libraries:
        return "there is no nvcc"
    return None if any(job.is_timed for job in jobs) else f"`bench` has no case for {device}"


def _gpu_folder(tree: Tree) -> Path:
    label = f"{REPOSITORY}//tools/gate/optimise:libgpu.so"
    if errors := tree.build([label]).errors:
        raise BuildError(f"{label} does not build:\n{errors}", "install CUDA 13 or later")
    return tree.file(tree.bazel("cquery", "--output=files", label).stdout.strip()).parent


class _Bench:
    def __init__(self, found: Measurements, cases: int, gpu: Path | None) -> None:
        self._found, self._cases, self._gpu, self._lots = found, cases, gpu, random.Random()

    def _start(
        self, version: Version, job: _Job, workload: Workload
    ) -> AbstractContextManager[Process]:
        gpu = self._gpu if job.device == "cuda" else None
        return version.libraries.timer(workload.descriptor, gpu)

    def _first_call(self, version: Version, job: _Job, workload: Workload) -> Usage:
        """Leaves its results in the workload."""
        usage = version.libraries.usage(workload.descriptor) if job.device == "cpu" else None
        workload.poison()
        with self._start(version, job, workload) as timer:
            peak, self._found.machines[job.device] = timer.greeting.split(" ", 1)
        if not usage:
            static = cubins.static_bytes(version.library("cuda.so"))
            return Usage({"scratch": int(peak), "static": static})
        static = sum(elf.static_bytes(version.library(n)) for n in ("cpu.so", "libopwright.so"))
        return replace(usage, memory=usage.memory | {"static": static})

    def _effect(self, job: _Job, workload: Workload, has_fewer_threads: bool) -> Effect:
        versions = job.pair.before, job.pair.after
        starters = [functools.partial(self._start, each, job, workload) for each in versions]
        most_calls = _MOST_GPU_CALLS if job.device == "cuda" else _MOST_CPU_CALLS
        effect = turns.compare(starters, self._cases, self._lots, most_calls)
        if not has_fewer_threads:
            return effect
        # Where other programs have the processors, one thread is as fast as many.
        with starters[0]() as timer:
            timer(math.ceil(_WATCHED_SECONDS / effect.seconds[0]), 1)
            return replace(effect, is_blind=timer.waiting() > _MOST_WAITING)

    def run(self, job: _Job) -> None:
        pair, found = job.pair, self._found
        row = Row(pair.name, job.device, job.dtype, case_name(job.case), ({}, {}))
        entry = Entry(pair.name, pair.after.output(f"python/_opwright_ops/{pair.name}"))
        with closing(Workload(entry, job.case, job.dtype)) as workload:
            try:
                before = self._first_call(pair.before, job, workload)
            except CallError as error:
                if not job.is_new:
                    found.untimed.append(f"{row} fails in the base: {error}")
                return
            answer = workload.digest()
            try:
                after = self._first_call(pair.after, job, workload)
                row = replace(row, memory=(before.memory, after.memory))
                # At the sizes of `bench_memory`, a reference would need too much.
                if job.is_timed:
                    if answer != workload.digest() and (problem := workload.problem()):
                        raise CallError(problem)
                    effect = self._effect(job, workload, after.threads < before.threads)
                    row = replace(row, effect=effect)
                found.rows.append(row)
            except CallError as error:
                fix = f"mend it until `{BAZEL} run {pair.after.op.target('bench')}` passes"
                found.wrong.append(Finding("OPT-correct", GAP, f"{row}: {error}", fix))


def measure(pairs: Sequence[Pair], device: str) -> Measurements:
    """All is tested before anything is timed, so that no build disturbs a timing."""
    found, jobs = Measurements(), []
    for pair in pairs:
        found.tested.append(pair.name)
        if failures := _failures(pair, device):
            found.wrong += failures
            found.untimed.append(f"{pair.name} fails its tests")
            continue
        for each in pair.causes.keys() & {"cpu", device}:
            own = list(_jobs(pair, each))
            if reason := _why_untimed(pair, each, own):
                found.untimed.append(f"{pair.name}: {reason}")
            else:
                jobs += own
        # An operator's `bench_data` may call it, or its backward operator.
        for name in filter(None, [pair.name, pair.after.contract.backward]):
            sys.path.append(str(pair.after.output("python").with_name(f"{name}.python")))
    gpu = _gpu_folder(pairs[0].after.tree) if any(j.device == "cuda" for j in jobs) else None
    bench = _Bench(found, sum(job.is_timed for job in jobs), gpu)
    for number, job in enumerate(jobs, 1):
        where = f"{job.pair.name} {job.dtype} {case_name(job.case)}"
        say(f"{'Timing' if job.is_timed else 'Weighing'} {number} of {len(jobs)}: {where}")
        try:
            bench.run(job)
        except ValueError as error:  # such as a `bench_data` that cannot run
            found.untimed.append(f"{where}: {error}")
    return found
