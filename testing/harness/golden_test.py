"""One operator's matrix, on the build that op_library names in the environment."""

import json
import os
import zlib
from pathlib import Path

import pytest

from opwright.contract import load
from opwright.testing import large
from opwright.testing.golden import Golden
from opwright.testing.large_run import run_large
from opwright.testing.oracle import Oracle, unavailable
from opwright.testing.runner import Build
from opwright.testing.state import shared_state
from opwright.testing.targets import open_targets
from tools.workspace import BAZEL, GPU_FLAG

FOLDER = Path(os.environ["OPWRIGHT_BUILD"])
TEST = os.environ["OPWRIGHT_TEST"]
ONLY = os.environ.get("OPWRIGHT_CASE")
ARM = os.environ.get("OPWRIGHT_ARM_BUILD")
CONTRACT = load(FOLDER / "contract.json")
ON_CUDA = TEST.startswith("cuda")
DTYPES = CONTRACT.cuda_dtypes if ON_CUDA else CONTRACT.dtypes
CONFIG = f"{GPU_FLAG} " if TEST == "cuda_test" else ""
COMMAND = f"{BAZEL} test {CONFIG}{CONTRACT.target(TEST)} --test_env=OPWRIGHT_CASE={{}}"
SLICES = 6  # :arm_slice_test takes one case in so many


@pytest.fixture(scope="module")
def golden():
    if reason := unavailable(CONTRACT):
        pytest.fail(f"{CONTRACT.name} cannot be tested: {reason}", pytrace=False)
    builds = [Build(FOLDER, FOLDER, ON_CUDA)]
    if ARM:
        builds.append(Build(Path(ARM), Path(ARM), prefix=json.loads(os.environ["OPWRIGHT_QEMU"])))
    with open_targets(CONTRACT, builds) as targets:
        if ARM:
            targets = [targets[0], *(t for t in targets if t.label.startswith("neon"))]
        golden = Golden(Oracle(CONTRACT, FOLDER), targets)
        yield golden
    print(f"\n{CONTRACT.name} on {'; '.join(golden.report.targets)}:\n{golden.report.summary()}")


def _is_for_arm(case):
    # qemu keeps a record for every page of a mapping, and the wide cases span gigabytes.
    if "/wide" in case.id:
        return False
    return TEST == "arm_test" or zlib.crc32(f"{CONTRACT.name} {case.id}".encode()) % SLICES == 0


@pytest.mark.parametrize("selection", [ONLY] if ONLY else DTYPES)
def test_matrix(golden, selection):
    cases = [golden.find(ONLY)] if ONLY else golden.cases(selection)
    if ARM and not ONLY:
        cases = filter(_is_for_arm, cases)
    before = golden.report.compared
    if failures := golden.run(cases):
        pytest.fail(
            "\n\n".join(failure.describe(CONTRACT, COMMAND) for failure in failures), pytrace=False
        )
    assert not golden.report.skipped, "there was no memory for these cases"
    assert ONLY or golden.report.compared > before, "no case meets the contract's `requires`"


if ARM and not ONLY:

    def test_neon_keeps_no_state():
        assert not [*shared_state(Path(ARM, "cpu.so"))]


if TEST == "cuda_test" and not ONLY:

    def test_large_cases(golden):
        trials = large.trials(golden.builder, whole=True)
        found = run_large(golden.oracle, trials, {"gpu": Build(FOLDER, FOLDER, True)}, whole=True)
        failures = found.reports["gpu"].failures
        assert not failures, "\n\n".join(each.describe(CONTRACT, COMMAND) for each in failures)
