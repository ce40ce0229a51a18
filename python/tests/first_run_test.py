"""`opwright first-run`, with made-up steps, tools and samples. No verdict depends on a clock."""

import contextlib
import functools
import math
import os
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from opwright import _cuda_driver, cli, producers, registry, selftest
from opwright.bench import artifact, baselines, machine, measure
from opwright.bench.scaling import scaled
from opwright.contract.resolve import complete_shapes
from opwright.first_run import checks, command, sanitizer, summary, targets, timings
from opwright.first_run.folder import Folder, Outcome, Step, Task
from opwright.first_run.workers import Workers
from opwright.testing.oracle import Oracle

# An operator's name says what its step does.
WORKER = """
import os, signal, subprocess, sys, threading
from opwright.first_run.folder import Outcome
from opwright.first_run.serve import serve

def run(task, progress):
    op, kind = task.step.op, task.step.kind
    print("this is", task.step)
    progress("case 7")
    if kind == "device":
        error = os.environ.get("DEVICE_ERROR")
        card = {"name": os.environ.get("CARD", "a card"), "bytes": 8e10}
        return Outcome("failed", error) if error else Outcome("passed", data=card)
    if op == "crashes":
        os.kill(os.getpid(), signal.SIGKILL)
    if op == "raises" or (op, kind) == ("flip", "selftest"):
        raise RuntimeError("a sticky error")
    if op == "hangs":
        child = subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"])
        (task.folder.path / "child").write_text(str(child.pid))
        progress("the last case")
        threading.Event().wait()
    return Outcome("passed", data={"pid": os.getpid()})

serve(run)
"""


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "out")


@pytest.fixture
def workers(tmp_path, monkeypatch):
    (tmp_path / "made_up_worker.py").write_text(WORKER)
    monkeypatch.syspath_prepend(tmp_path)
    made_up = functools.partial(Workers, module="made_up_worker")
    monkeypatch.setattr(command, "Workers", made_up)
    return made_up


def ignore(_):
    pass


def test_a_crash_or_an_error_costs_one_step_and_its_process(workers, folder):
    steps = [Step("selftest", op) for op in ("a", "b", "crashes", "c", "raises", "d")]
    workers("cpu", folder, math.inf).run([(steps, 1)], math.inf)
    a, b, crashes, c, raises, d = map(folder.outcome, steps)
    assert crashes.detail == "its process was killed by signal 9, at case 7"
    assert (raises.verdict, raises.detail) == ("failed", "RuntimeError: a sticky error")
    assert a.data == b.data != c.data != d.data
    assert folder.log(steps[1]).read_text() == "this is selftest-b\n"
    assert "Traceback" in folder.log(steps[4]).read_text()


@pytest.mark.parametrize(
    ("patience", "deadline", "verdicts"),
    [(100, math.inf, ["failed", "passed"]), (math.inf, 100, ["cut short", None])],
)
def test_a_hang_is_ended_with_all_that_it_started(
    workers, folder, monkeypatch, patience, deadline, verdicts
):
    """The clock stands until the step hangs, and then runs until the step is recorded."""
    steps, child, ticks = [Step("wide", "hangs"), Step("wide", "a")], folder.path / "child", [0]

    def now():
        ticks[0] += 60 * (
            child.exists() and bool(child.read_text()) and not folder.outcome(steps[0])
        )
        return ticks[0]

    monkeypatch.setattr("opwright.first_run.workers.time", SimpleNamespace(monotonic=now))
    workers("cpu", folder, patience).run([(steps, 1)], deadline)
    assert list(map(folder.verdict, steps)) == verdicts
    assert folder.pending(steps) == (steps[::-1] if verdicts[1] is None else [])
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        stat = Path(f"/proc/{child.read_text()}/stat")
        while stat.read_text().split()[2] != "Z":  # it hangs here if the child lives on
            os.sched_yield()


def test_a_run_reports_each_step_and_goes_on_in_the_same_folder(
    workers, folder, capsys, monkeypatch
):
    arguments = ["first-run", "--out", str(folder.path), "--op", "flip", "--op", "pad", "--jobs=1"]
    assert cli.main(arguments) == 1
    said = capsys.readouterr().out
    assert "selftest of flip: RuntimeError: a sticky error" in said
    assert said.startswith((folder.path / "summary.txt").read_text())
    assert folder.verdict(Step("inductor", "pad")) == "passed"

    folder.save(Step("bench", "pad"), Outcome("cut short"))
    assert cli.main(arguments) == 1
    assert capsys.readouterr().err == "bench-pad: passed\n"

    monkeypatch.setenv("CARD", "another card")
    assert cli.main(arguments) == 2
    assert "has the results of a card" in capsys.readouterr().err


def test_an_unusable_card_is_named_once(workers, folder, capsys, monkeypatch):
    monkeypatch.setenv("DEVICE_ERROR", "this card is too old")
    assert cli.main(["first-run", "--out", str(folder.path)]) == 2
    assert capsys.readouterr() == ("", "opwright: nothing can run on cuda: this card is too old\n")
    assert not folder.path.exists()


@pytest.mark.parametrize(("broken", "verdict"), [(4, "failed"), (1, "passed")])
def test_only_an_error_that_all_operators_get_is_the_cards(
    tmp_path, folder, monkeypatch, broken, verdict
):
    entries = {}
    for name in ("add", "gelu", "softmax", "sum"):  # gelu's reference lacks a file
        (tmp_path / name).mkdir()
        for file in ("contract.json", "reference.py"):
            (tmp_path / name / file).symlink_to(registry.find(name).folder / file)
        (tmp_path / name / "cuda.so").touch()
        entries[name] = registry.Entry(name, tmp_path / name)

    def runner(contract, build):
        status = 4 * (contract.name in list(entries)[:broken])
        answer = SimpleNamespace(status=status, message=f"{contract.name}: too old")
        return SimpleNamespace(run=lambda *_: answer, close=tuple, device_name="a card")

    monkeypatch.setattr(registry, "every_entry", lambda: entries)
    monkeypatch.setattr(checks, "Runner", runner)
    monkeypatch.setattr(_cuda_driver, "total_memory", lambda _: 1)
    outcome = checks.device(Task(Step("device"), "cuda", folder), ignore)
    assert (outcome.verdict, outcome.detail) == (verdict, "too old" * (verdict == "failed"))


@pytest.mark.parametrize(("gigabytes", "first"), [(85, [15, 1]), (42, [16]), (8, [4])])
def test_the_stages_fit_the_cards_memory_and_time_alone(folder, gigabytes, first):
    steps = command._steps(registry.select(["matmul"]), "cuda")
    stages = [lanes for lanes, _ in command._stages(folder, steps, 16, gigabytes * 1e9)]
    assert [count for _, count in stages[0]] == first
    assert {step for lanes in stages for own, _ in lanes for step in own} == set(steps)
    for lanes in stages:
        for own, count in lanes:
            kinds = {step.kind for step in own}
            assert count == 1 or "wide" not in kinds
            assert (count, len(lanes)) == (1, 1) or not kinds & {"targets", "bench", "inductor"}


def test_the_selftest_and_the_wide_step_share_the_matrix(folder, capsys):
    task, plain, wide = Task(Step("selftest", "swiglu"), "cpu", folder), [], []
    assert checks.matrix(task, plain.append).verdict == "passed"
    assert checks.wide(task, wide.append).verdict == "passed"
    every = []
    selftest.check_cases(
        registry.find("swiglu"),
        "cpu",
        lambda golden, dtype: every.extend(case.id for case in golden.cases(dtype)) or [],
        selftest.Tally(),
    )
    assert wide
    assert sorted(plain + wide) == sorted(every)


RUNS = 'while [ "${1#--}" != "$1" ]; do shift; done; "$@"; '


@pytest.mark.parametrize(
    ("script", "verdict", "words"),
    [
        (RUNS + "echo '========= ERROR SUMMARY: 0 errors'", "passed", " cases"),
        (
            "echo opwright: started; echo '========= Error: Race reported';"
            "echo '========= RACECHECK SUMMARY: 2 hazards displayed (1 error, 1 warning)'",
            "failed",
            "Race reported",
        ),
        ("echo opwright: started", "failed", "it printed nothing"),
        (
            "echo opwright: started; echo oops; echo '========= ERROR SUMMARY: 0 errors'; exit 1",
            "failed",
            "status 1: oops",
        ),
        ("echo '========= Error: no driver'; exit 255", "skipped", "here: Error: no driver"),
        (None, "skipped", "not installed"),
    ],
)
def test_the_sanitizer_passes_only_on_its_own_word(
    tmp_path, folder, monkeypatch, script, verdict, words
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    if script:
        (tmp_path / "compute-sanitizer").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "compute-sanitizer").chmod(0o755)
    cases = []
    outcome = sanitizer.check(Task(Step("memcheck", "softmax"), "cpu", folder), cases.append)
    assert (outcome.verdict, words in outcome.detail) == (verdict, True), outcome
    assert (len(cases) > 20) == (verdict == "passed")


@pytest.fixture
def samples(monkeypatch):
    """Those of every contestant in the next measurements. The last stay."""
    coming = [[1.5e-3] * 3]

    def windows(timers, together):
        yield dict.fromkeys(timers, coming.pop(0) if coming[1:] else coming[0])

    monkeypatch.setattr(measure, "windows", windows)
    monkeypatch.setattr(measure, "_MOST_SIZES", 1)
    monkeypatch.setattr(measure.Calibration, "search", ignore)
    monkeypatch.setattr(machine, "peak_flops", lambda _: 1e12)
    return coming


def test_only_a_whole_quiet_run_is_left_for_import(folder, samples, monkeypatch):
    entry, timed = registry.find("histogram"), []
    task = Task(Step("bench", entry.key), "cpu", folder)
    folder.save(Step("reference", entry.key), timings.reference(task, ignore))
    monkeypatch.delattr(measure.Workload, "checker")

    def until_the_third(name):
        if len(timed) == 2:
            raise TimeoutError
        timed.append(name)

    samples.insert(0, [1e-3, 1.5e-3, 2e-3])
    with pytest.raises(TimeoutError):
        timings.bench(task, until_the_third)
    assert (timings.bench(task, timed.append).verdict, folder.runs()) == ("noisy", [])
    assert timings.bench(task, timed.append).verdict == "passed"
    assert timed == [*timings._jobs(task), timed[0]]
    (run,) = artifact.load_folder(folder.path)
    baselines.check_importable(run, entry.contract, entry.build_facts["cpu"])
    assert {m.agreement for m in run.measurements} == {"exact"}

    on_a_card = replace(run, sku=replace(run.sku, device="cuda"))
    assert "a copy 100% 85% met" in " ".join(summary.render("", {}, [on_a_card]).split())


def test_an_operator_that_failed_is_not_timed(folder):
    folder.save(Step("selftest", "flip"), Outcome("failed"))
    outcome = timings.bench(Task(Step("bench", "flip"), "cpu", folder), ignore)
    assert (outcome.verdict, outcome.detail) == ("skipped", "its selftest step failed")


@pytest.mark.parametrize("op", targets.TARGETS)
def test_half_types_are_shown_beside_their_targets(folder, samples, monkeypatch, op):
    target, contract, step = targets.TARGETS[op], registry.find(op).contract, Step("targets", op)
    for case in target.cases:
        assert complete_shapes(contract, case.shapes, case.attributes) == case.shapes
        assert set(case.dtypes) <= set(contract.cuda_dtypes)
    small = replace(target, cases=(scaled(contract, target.cases[0], 1e-5),))
    monkeypatch.setitem(targets.TARGETS, op, small)
    outcome = targets.measure(Task(step, "cpu", folder), ignore)
    assert (outcome.verdict, len(outcome.data), folder.runs()) == ("passed", 2, [])
    slow = replace(outcome, data=outcome.data | {"slow": [0.5, False]})
    text = summary.render("a card", {step: slow}, [])
    assert (text.count(" met"), text.count("MISSED")) == ((2, 1) if target.share else (0, 0))


@pytest.fixture
def numpy_as_cupy(monkeypatch):
    @contextlib.contextmanager
    def on_numpy():
        yield producers.Producer(np.ndarray, np.copy, np.asarray)

    monkeypatch.setitem(producers.PRODUCERS, "CuPy", on_numpy)
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.setattr(_cuda_driver, "on_stream", lambda *_: None)
    monkeypatch.setattr(selftest, "_has_torch_with_cuda", lambda: False)


@pytest.mark.usefixtures("numpy_as_cupy")
def test_the_selftest_checks_each_library_that_is_there_and_names_the_others():
    entries, tally = (
        [e for e in registry.entries().values() if e.contract.cuda_dtypes],
        selftest.Tally(),
    )
    for entry in entries:
        selftest.check_libraries(entry, Oracle(entry.contract, entry.folder), tally)
    assert not tally.lines["failed"]
    assert "cross_entropy on CuPy arrays" in tally.lines["passed"]
    assert "add on JAX arrays: jax is not installed" in tally.lines["skipped"]


@pytest.mark.usefixtures("numpy_as_cupy")
def test_a_result_that_is_read_too_early_fails_the_selftest():
    entry = registry.find("softmax")
    with producers.PRODUCERS["CuPy"]() as producer, pytest.raises(AssertionError, match="case "):
        producers.check(lambda x, dim: x * 0, Oracle(entry.contract, entry.folder), producer)
