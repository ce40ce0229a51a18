"""The gate and the emulator prove themselves: each planted bug is reported, under its own rule."""

import dataclasses
import re

import pytest

from opwright.findings import GAP, NOT_APPLICABLE, PASS
from tools.gate.evidence import Evidence
from tools.gate.judge import judge, subject_of_environment

SUBJECT = subject_of_environment()


def finding(rule, bug="", subject=SUBJECT, **options):
    (found,) = judge(Evidence(subject, environment={"PLANTED": bug}, **options), [f"{rule}$"])
    return found


def test_without_a_bug_the_operator_passes():
    findings = judge(
        Evidence(SUBJECT), ["EXEC", "NVTX", "COV-variants", "COV-refusals", "COV-tolerance", "IMP"]
    )
    assert [(f.rule, f.verdict) for f in findings if f.verdict != PASS] == [
        ("EXEC-gpu", NOT_APPLICABLE)
    ]


@pytest.mark.parametrize(
    ("bug", "rule", "words"),
    [
        ("write_past_tail", "EXEC-sanitizers", "WRITE of size 4|SEGV"),
        ("read_past_tail", "EXEC-sanitizers", "READ of size 4|SEGV"),
        ("strides_ignored", "EXEC-c", "wrong result|crashed"),
        ("tail_unwritten", "EXEC-c", r"wrong result.*out\[\d+, 8\] is nan"),
        ("index_32", "EXEC-c", "OPWRIGHT_CASE=float32/.*/wide"),
        ("nan_swallowed", "EXEC-c", "not nan"),
        ("sum_for_mean", "EXEC-c", "wrong result"),
        ("scratch_over_bound", "EXEC-c", "mend scratch.c"),
        ("wrong_backward", "EXEC-gradients", "the reference's slope"),
        ("input_modified", "EXEC-inputs", "x changed"),
        ("missing_barrier", "EXEC-emulated", "data race in shared memory"),
        (
            "divergent_barrier",
            "EXEC-emulated",
            r"not all threads reach the barrier at .*kernel\.cu:\d+",
        ),
        ("divergent_shuffle", "EXEC-emulated", "not all lanes of its mask"),
        ("out_of_bounds", "EXEC-emulated", "AddressSanitizer"),
        ("shared_overrun", "EXEC-emulated", "out of bounds|global-buffer-overflow"),
        ("misaligned_load", "EXEC-emulated", "misaligned address"),
        ("block_too_large", "EXEC-emulated", "beyond CUDA's limits"),
        ("grid_too_tall", "EXEC-emulated", "beyond CUDA's limits"),
        ("too_much_shared", "EXEC-emulated", "beyond CUDA's limits"),
        ("wrong_stream", "EXEC-emulated", "data race in global memory"),
        ("synchronises", "EXEC-emulated", "synchronised while a graph is captured"),
    ],
)
def test_a_planted_bug_is_reported(bug, rule, words):
    found = finding(rule, bug)
    assert found.verdict == GAP
    assert re.search(words, f"{found.message} {found.fix}"), found
    assert "tools/bazel test" in found.fix
    assert "emulated" in found.message or rule != "EXEC-emulated"


def test_the_same_bug_gives_the_same_finding():
    assert finding("EXEC-sanitizers", "read_past_tail") == finding(
        "EXEC-sanitizers", "read_past_tail"
    )


def test_lines_that_never_run_are_named():
    found = finding("COV-lines")
    assert found.verdict == GAP
    assert "tests/planted/kernel.c:" in found.message


def test_what_the_contract_leaves_out_is_a_gap():
    findings = judge(
        Evidence(SUBJECT),
        ["SPEC", "SCF", "DOC", "BEN", "COV-benchmarks", "RDY-baseline", "RDY-profiler"],
    )
    assert {f.rule for f in findings if f.verdict != GAP} == {"SPEC-support", "BEN-gpu"}
    assert all(f.fix for f in findings if f.verdict == GAP)
    assert all(
        "[requires CI]" in f.message
        for f in findings
        if f.verdict == GAP and f.rule.startswith("BEN")
    )


def test_a_gpu_that_is_asked_for_and_absent_is_a_gap(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for rule in ("EXEC-gpu", "BEN-gpu"):
        for device, verdict in (("cuda", GAP), ("cpu", NOT_APPLICABLE)):
            found = finding(rule, device=device)
            assert (found.verdict, "[requires GPU]" in found.message) == (verdict, True)


def test_a_wide_tolerance_is_a_gap():
    evidence = Evidence(SUBJECT)
    tolerance = dataclasses.replace(evidence.contract.tolerance, ulps={"float32": 100})
    evidence.contract = dataclasses.replace(evidence.contract, tolerance=tolerance)
    (found,) = judge(evidence, ["COV-tolerance"])
    assert (found.verdict, found.fix.split(", set ")[1]) == (GAP, "the ulps to float32 1")


@pytest.mark.parametrize(
    "text",
    [
        "from opwright import ops",
        "import torch\ntorch.ops.opwright.planted",
        "import ctypes",
        "from opwright.testing import images, runner",
        "from opwright.testing.tensors_and_kernels import run",
    ],
)
def test_a_reference_that_can_reach_the_kernel_is_a_gap(tmp_path, text):
    (tmp_path / "reference.py").write_text(text)
    subject = dataclasses.replace(SUBJECT, reference=str(tmp_path / "reference.py"))
    assert finding("IMP-reference", subject=subject).verdict == GAP


@pytest.mark.parametrize(("ulps", "magnitude"), [(1e9, 0), (1, 1e9)])
def test_no_tolerance_excuses_a_wrong_kernel(ulps, magnitude):
    evidence = Evidence(SUBJECT, environment={"PLANTED": "scale_off"})
    tolerance = dataclasses.replace(evidence.contract.tolerance, ulps={"float32": ulps})
    evidence.contract = dataclasses.replace(evidence.contract, tolerance=tolerance)
    evidence.oracle.module.magnitude = lambda: magnitude
    (found,) = judge(evidence, ["COV-tolerance"])
    assert (found.verdict, "over half of its bits" in found.message) == (GAP, True)


def test_a_missing_oracle_is_never_a_pass():
    evidence = Evidence(SUBJECT)
    evidence.contract = dataclasses.replace(evidence.contract, oracles={"numpy": "0.1"})
    assert {
        found.verdict for found in judge(evidence, ["EXEC-c$", "COV-variants", "EXEC-emulated"])
    } == {GAP}
