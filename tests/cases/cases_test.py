"""Generated cases follow the contract: they catch bugs for which nobody wrote a sample."""

import dataclasses
import os
import re
from pathlib import Path

import numpy as np
import pytest

from opwright import registry
from opwright.findings import GAP, NOT_APPLICABLE, PASS
from opwright.testing import bindings, large_run, sizes
from opwright.testing.targets import open_targets
from tools.gate.evidence import Evidence
from tools.gate.judge import judge, subject_of_environment
from tools.gate.subject import Subject

NORM = subject_of_environment()
ON_CPU = dataclasses.replace(NORM, builds={"native": NORM.builds["native"]})
INT4 = Subject.load(Path(os.environ["INT4_MANIFEST"]))
RULES = ["COV-scalars", "COV-sizes", "EXEC-c$", "EXEC-large"]


def finding(rule, subject=ON_CPU, bug="", **reference):
    """`reference` replaces names of reference.py."""
    evidence = Evidence(subject, environment={"PLANTED": bug})
    with pytest.MonkeyPatch.context() as patch:
        for name, value in reference.items():
            patch.setattr(evidence.oracle.module, name, value, raising=False)
        (found,) = judge(evidence, [f"{rule}$"])
    return found


def test_right_operators_pass():
    assert [f.verdict for f in judge(Evidence(NORM), RULES)] == [PASS] * 4
    assert [f.verdict for f in judge(Evidence(INT4), RULES)] == [NOT_APPLICABLE, *[PASS] * 3]


@pytest.mark.parametrize(
    ("subject", "bug", "rule", "words"),
    [
        (ON_CPU, "eps_ignored", "EXEC-c", "wrong result"),
        (ON_CPU, "slope_unsigned", "EXEC-c", "slope=-"),
        (ON_CPU, "first_shift_twice", "EXEC-c", "wrong result"),
        (INT4, "first_scale", "EXEC-c", "wrong result"),
        (ON_CPU, "width_4096", "EXEC-large", "float32/4096/.*/D"),
        (ON_CPU, "width_5120", "EXEC-large", "float32/5120/.*/D"),
        (ON_CPU, "rows_8192", "EXEC-large", "float32/8192/.*/R"),
        (ON_CPU, "index_16", "EXEC-large", r"out\[65536, "),
        (ON_CPU, "benchmark_shape", "EXEC-large", "float32/bench/0"),
        (NORM, "cuda_benchmark_shape", "EXEC-large", "emulated.*kernel.cu.*float32/bench/0"),
        (NORM, "rows_along_y", "EXEC-large", "beyond CUDA's limits.*float32/65537/"),
        (NORM, "tiles_along_y", "EXEC-large", "beyond CUDA's limits.*float32/2097153/"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_a_planted_bug_is_reported_with_a_case_that_repeats_it(subject, bug, rule, words):
    found = finding(rule, subject, bug)
    assert found.verdict == GAP
    assert re.search(words, f"{found.message} {found.fix}", re.S), found

    evidence = Evidence(subject, environment={"PLANTED": bug})
    build = evidence.build("emulated" if "emulated" in found.message else "native")
    with open_targets(evidence.contract, [build]) as targets:
        golden = evidence.golden(targets)
        assert golden.check(golden.find(found.fix.rpartition("OPWRIGHT_CASE=")[2]))


@pytest.mark.parametrize(
    ("chosen", "constant"),
    [
        (lambda: {"eps": 1e-6}, "eps = 1e-06"),
        (lambda rng: {"eps": float(rng.choice([1e-300, 2e-300]))}, "eps = [12]e-300"),
        (lambda shift: {"shift": (shift[0], 0)}, r"shift\[1\] = 0"),
    ],
)
def test_a_scalar_that_no_case_shows_to_matter_is_a_gap(chosen, constant):
    found = finding("COV-scalars", arguments=chosen)
    assert found.verdict == GAP
    assert re.search(f"assumes {constant}$", found.message), found


def test_a_reason_excuses_a_scalar(monkeypatch):
    evidence = Evidence(ON_CPU)
    evidence.contract = dataclasses.replace(evidence.contract, no_effect={"eps": "a reason"})
    monkeypatch.setattr(evidence.oracle.module, "arguments", lambda: {"eps": 1e-6}, raising=False)
    (found,) = judge(evidence, ["COV-scalars"])
    assert (found.verdict, "eps has no effect: a reason" in found.message) == (PASS, True)


def test_sizes_are_solved_in_nearly_every_case():
    evidence = Evidence(INT4)
    cases = [case for case in evidence.cases("float32") if "/refuse/" not in case.id]
    groups = [sizes.measure(INT4.contract, c.call)["K // 32"] for c in cases if not c.refusal]
    assert {0, 1, 2, 3, 4, 5} <= set(groups)
    assert sum(count > 1 for count in groups) > len(groups) / 2
    refused = [case.id for case in cases if case.refusal]
    assert refused
    assert all(name.endswith("+unsolved") for name in refused)


@pytest.mark.parametrize("check", ["eager", "out", "gradients"])
def test_the_bindings_get_solved_sizes(check):
    bindings.CHECKS[check](bindings.Subject(registry.entries()["cases_int4"]))


def test_a_matrix_that_collapses_is_a_gap_that_names_the_size():
    def one_group(x, packed, scales):
        return {"x": x[:, :32], "packed": packed[:, :16], "scales": scales[:, :1]}

    found = finding("COV-sizes", INT4, arguments=one_group)
    assert found.verdict == GAP
    assert "K is only 0 or 32" in found.message
    assert "K // 32 is only 0 or 1" in found.message
    assert not re.search(r"\b[MN] is", found.message)


def test_a_reference_that_cannot_take_long_rows_is_a_gap_unless_it_says_so():
    right = Evidence(ON_CPU).oracle.module.reference

    def greedy(x, eps, slope, shift):
        if x.shape[1] > 5000:
            raise MemoryError
        return right(x, eps, slope, shift)

    for more, verdict in (({}, GAP), ({"LONGEST": 257}, PASS)):
        found = finding("COV-sizes", reference=greedy, **more)
        assert (found.verdict, "from D = 5,120" in found.message) == (verdict, True)


@pytest.mark.parametrize(("power", "goes_on"), [(1, True), (2, False)])
def test_a_dimension_stops_growing_before_a_quadratic_reference_takes_minutes(power, goes_on):
    pace = large_run.Pace()
    for length in 2 ** np.arange(4, 15):
        pace.add(int(length), 4 * (length / 16384) ** power)
    assert pace.allows(65_537) == goes_on


def test_a_reference_that_raises_names_the_call():
    right = Evidence(ON_CPU).oracle.module.reference

    def partial(x, eps, slope, shift):
        assert slope >= 0, "no such slope"
        return right(x, eps, slope, shift)

    found = finding("EXEC-c", reference=partial)
    assert re.search("no such slope.*slope: -0.5.*exclude it in `requires`", found.message), found
