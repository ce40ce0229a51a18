"""Plants a bug in each module in turn, and has the prefix evaluation find it."""

import json
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from opwright.modules import design_notes, kernel_check
from tools.gate.evidence import Evidence
from tools.gate.judge import judge, subject_of_environment
from tools.gate.mutation.builds import Schemata
from tools.gate.mutation.schemata import Source
from tools.gate.mutation.stages import stages
from tools.gate.mutation.trials import Fate, Trials
from tools.gate.scope import scope_of
from tools.modules import prefix, tuning_record
from tools.modules.built import Built

SUBJECT = subject_of_environment()
BUILT = Built(**SUBJECT.modules)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A copy of the operator's files to edit, which `run` reads. Its kernels run under ASan."""
    for path in Path(BUILT.file).parent.iterdir():
        if path.is_file():
            shutil.copyfile(path, tmp_path / path.name)
    builds = BUILT.stages | {"native": BUILT.stages["sanitized"]}
    copy = replace(BUILT, file=str(tmp_path / "module_interfaces.yaml"), stages=builds)
    monkeypatch.setenv("OPWRIGHT_MODULES", json.dumps(asdict(copy)))
    return tmp_path


@pytest.fixture
def run(folder, monkeypatch, capsys):
    def run(*arguments, fault=""):
        monkeypatch.setenv("PLANTED_FAULT", fault)
        record = folder / "prefix.json"
        record.unlink(missing_ok=True)
        status = prefix.main([*arguments, "--json", str(record)])
        printed = capsys.readouterr()
        return status, record.exists() and json.loads(record.read_text()), printed.out + printed.err

    return run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def verdicts(record):
    return [module["verdict"] for module in record["modules"]]


@pytest.mark.parametrize("device", ["cpu", "emulated"])
def test_right_kernels_pass(run, device):
    status, record, table = run("--device", device)
    assert (status, record["first_faulty"], record["cases"]) == (0, None, 4)
    assert verdicts(record) == ["ok"] * 3
    assert all(name in table for name in ("total", "centred", "result y"))


@pytest.mark.parametrize(
    ("fault", "number", "wanted"),
    [
        ("first element skipped", 1, ["wrong", "inherits", "inherits"]),
        ("narrowed", 1, ["wrong", "ok", "ok"]),
        ("wrong divisor", 2, ["ok", "wrong", "inherits"]),
        ("tail unwritten", 2, ["ok", "wrong", "inherits"]),
        ("no bias", 3, ["ok", "ok", "wrong"]),
        # Within module 2's tolerance, until module 3 multiplies it by 100.
        ("small offset", 2, ["ok", "imprecise", "amplifies"]),
    ],
)
def test_each_bug_is_located(run, fault, number, wanted):
    status, record, table = run(fault=fault)
    assert (status, record["first_faulty"], verdicts(record)) == (1, number, wanted)
    assert f"The first faulty one is module {number}" in table
    assert ("ill-conditioned" in record["conclusion"]) == (fault == "narrowed")


def test_a_crash_is_its_modules_fault(run, folder):
    edit(folder / "module_interfaces.yaml", ", {x: [3, 40], gain: 100}", "")
    status, record, _ = run(fault="overrun")
    assert (status, record["first_faulty"]) == (1, 2)
    assert "heap-buffer-overflow" in record["modules"][1]["crash"]
    assert verdicts(record)[2] == "ok"


def test_references_stand_in_after_the_prefix(run):
    status, record, _ = run("--up-to", "1", fault="wrong divisor")
    assert (status, record["up_to"]) == (0, 1)
    assert record["modules"][0]["results"]["y"]["passes"]
    assert run("--up-to", "2", fault="wrong divisor")[0] == 1


def test_a_half_built_operator_goes_as_far_as_it_can(run, folder):
    for path in folder.glob("module_3_*"):
        path.unlink()
    status, record, table = run()
    assert (status, record["up_to"], record["modules"][1]["results"]) == (0, 2, {})
    assert "2 of 3 modules have a kernel" in table
    assert run("--up-to", "3")[0] == run("--up-to", "9")[0] == 2


@pytest.mark.parametrize("shapes", ["[]", "[{B: 0, N: 0, gain: 1}]"])
def test_no_case_is_a_failure(run, folder, shapes):
    path = folder / "module_interfaces.yaml"
    path.write_text(re.sub(r"shapes: .*", f"shapes: {shapes}", path.read_text()))
    assert run()[:2] == (2, False)


def test_a_wrong_reference_is_not_blamed_on_a_kernel(run, folder):
    edit(folder / "module_2_reference.py", "/ N", "/ (N + 1)")
    status, _, printed = run()
    assert status == 2
    assert "[composition]" in printed


def test_the_accumulator_is_in_the_signature():
    for name in ("wired.h", "wired.cuh"):
        assert re.search(
            r" module_1\(.*double \*total\);", Path(SUBJECT.generated, name).read_text()
        )


def test_a_sample_that_float32_survives_is_refused(folder):
    edit(folder / "module_1_reference.py", "2.0**24", "2.0")
    subject = Built.of_environment().subject
    with pytest.raises(ValueError, match="no sample shows that module 1"):
        kernel_check.check_conditioning(subject, subject.design.modules[0])


def test_a_mutant_must_pass_its_module_too():
    evidence = Evidence(SUBJECT)
    source = Source(str(Path(BUILT.file).with_name("module_2_kernel.c")))
    wrong = next(mutant for mutant in source.mutants if "i) + total" in mutant.after)
    trials = Trials(Schemata(scope_of(evidence), [source], {wrong: 0}), [wrong], 0, 1)
    trials.run([next(stage for stage in stages([evidence], False) if stage.of_modules)])
    assert trials.fates == {wrong: Fate.KILLED}


def test_the_gate_allows_tuning_only_of_a_correct_operator(folder, monkeypatch):
    edit(folder / "module_interfaces.yaml", "op: planted", "op: planted\noptimising: true")
    edit(folder / "module_interfaces.yaml", "name: scale", "name: scale\n    unroll_list: [1, 4]")
    for number in (2, 3):
        (folder / f"module_{number}_test.py").touch()
    built = Built.of_environment()
    design_notes.update(built.subject)
    # The rules of the whole operator have tests of their own.
    monkeypatch.setattr("tools.gate.rules.execution.RULES", {})
    monkeypatch.setattr("tools.gate.rules.large.RULES", {})

    def gaps(fault=""):
        monkeypatch.setenv("PLANTED_FAULT", fault)
        findings = judge(Evidence(replace(SUBJECT, modules=asdict(built))), ["MOD"])
        return {finding.rule: finding.message for finding in findings if finding.verdict == "GAP"}

    assert "before MOD-kernels pass" in gaps("no bias")["MOD-tuning"]
    assert "has not been tried" in gaps()["MOD-tuning"]
    last = built.subject.design.modules[2]
    tuning_record.save(folder / tuning_record.NAME, "any", {last: {1: 1.2, 4: 1.0}})
    assert tuning_record.winners(built.subject.design, folder / tuning_record.NAME) == {last: 4}
    assert not gaps()
