"""One operator's large cases, on the builds that op_library names in the environment."""

import os
from pathlib import Path

import pytest

from opwright.contract import load
from opwright.testing import large
from opwright.testing.builder import CaseBuilder
from opwright.testing.large_run import run_large
from opwright.testing.oracle import Oracle, unavailable
from opwright.testing.runner import Build
from tools.workspace import BAZEL

ONLY = os.environ.get("OPWRIGHT_CASE")
BUILDS = {
    name: Build(Path(folder), Path(folder), name == "emulated")
    for name in ("native", "sanitized", "emulated")
    if (folder := os.environ.get(f"OPWRIGHT_{name.upper()}_BUILD"))
}


def test_large_cases():
    first = next(iter(BUILDS))
    folder = BUILDS[first].folder
    contract = load(folder / "contract.json")
    if reason := unavailable(contract):
        pytest.fail(f"{contract.name} cannot be tested: {reason}", pytrace=False)
    builder = CaseBuilder(contract, Oracle(contract, folder))
    trials = [large.find(builder, ONLY)] if ONLY else large.trials(builder, whole=True)
    found = run_large(builder.oracle, trials, BUILDS, whole=True)

    for name, report in found.reports.items():
        print(f"\n{contract.name}, {name}: {report.summary()}")
    for dimension, length in found.too_long.items():
        print(f"The reference is too slow from {dimension} = {length}.")
    command = f"{BAZEL} test {contract.target('large_test')} --test_env=OPWRIGHT_CASE={{}}"
    if failures := [failure for report in found.reports.values() for failure in report.failures]:
        text = "\n\n".join(failure.describe(contract, command) for failure in failures)
        pytest.fail(text, pytrace=False)
    assert not any(report.skipped for report in found.reports.values()), "there was no memory"
    assert found.reports[first].compared, "no case meets the contract's `requires`"
