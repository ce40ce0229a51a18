"""One operator's matrix, on the build that op_library names in the environment."""

import json
import os
from pathlib import Path

import pytest

from opwright.contract import load
from opwright.testing.golden import Golden
from opwright.testing.oracle import Oracle, unavailable
from opwright.testing.runner import Build
from opwright.testing.targets import open_targets
from tools.workspace import BAZEL, GPU_FLAG

FOLDER = Path(os.environ["OPWRIGHT_BUILD"])
TEST = os.environ["OPWRIGHT_TEST"]
ONLY = os.environ.get("OPWRIGHT_CASE")
CONTRACT = load(FOLDER / "contract.json")
ON_CUDA = TEST.startswith("cuda")
DTYPES = CONTRACT.cuda_dtypes if ON_CUDA else CONTRACT.dtypes


@pytest.fixture(scope="module")
def golden():
    if reason := unavailable(CONTRACT):
        pytest.fail(f"{CONTRACT.name} cannot be tested: {reason}", pytrace=False)
    builds = [Build(FOLDER, FOLDER, ON_CUDA)]
    if arm := os.environ.get("OPWRIGHT_ARM_BUILD"):
        builds.append(Build(Path(arm), Path(arm), prefix=json.loads(os.environ["OPWRIGHT_QEMU"])))
    with open_targets(CONTRACT, builds) as targets:
        if arm:
            targets = [targets[0], *(t for t in targets if t.label.startswith("neon"))]
        golden = Golden(Oracle(CONTRACT, FOLDER), targets)
        yield golden
    print(f"\n{CONTRACT.name} on {'; '.join(golden.report.targets)}:\n{golden.report.summary()}")


@pytest.mark.parametrize("selection", [ONLY] if ONLY else DTYPES)
def test_matrix(golden, selection):
    cases = [golden.find(ONLY)] if ONLY else golden.cases(selection)
    if TEST == "arm_test":
        # qemu keeps a record for every page of a mapping, and these span gigabytes.
        cases = (case for case in cases if "/wide" not in case.id)
    before = golden.report.compared
    config = f"{GPU_FLAG} " if TEST == "cuda_test" else ""
    command = f"{BAZEL} test {config}{CONTRACT.target(TEST)} --test_env=OPWRIGHT_CASE={{}}"
    if failures := golden.run(cases):
        pytest.fail(
            "\n\n".join(failure.describe(CONTRACT, command) for failure in failures), pytrace=False
        )
    assert not golden.report.skipped, "there was no memory for these cases"
    assert ONLY or golden.report.compared > before, "no case meets the contract's `requires`"
