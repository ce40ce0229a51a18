"""A target that is no class: a ValueError on the CPU, and a device-side assert on CUDA."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from opwright.contract import load
from opwright.testing.builder import CaseBuilder
from opwright.testing.oracle import Oracle
from opwright.testing.runner import ERRORS, Build, CrashError, Outcome, Runner, Settings

OPERATORS = ["cross_entropy", "cross_entropy_backward"]
CLASSES = 40
WRONG = [-1, CLASSES, 2**32, -(2**63)]


def run(name: str, build: str, wrong: int, reduction: str) -> Outcome:
    """The runner guards the memory around each tensor, and tells which of them changed."""
    folder = Path(__file__).parent / f"{name}.{build}"
    contract = load(folder / "contract.json")
    sample = {
        "logits": np.ones((2, CLASSES, 2)),
        "target": [[0, -100], [wrong, CLASSES - 1]],
        "reduction": reduction,
    }
    if name.endswith("backward"):
        sample["grad"] = np.ones((2, 2) if reduction == "none" else ())
    case = CaseBuilder(contract, Oracle(contract, folder)).from_sample(0, sample)
    with closing(Runner(contract, Build(folder, folder, build == "on_emulator"))) as runner:
        return runner.run(case, Settings())


@pytest.mark.parametrize("wrong", WRONG)
@pytest.mark.parametrize("name", OPERATORS)
def test_the_cpu_refuses_before_it_writes(name, wrong):
    outcome = run(name, "native", wrong, "none")
    assert ERRORS[outcome.status] is ValueError
    assert outcome.message == (
        f"{name}: target has {wrong} at position 2, in row-major order; supported: 0 to 39, or the "
        "ignore_index -100"
    )
    assert not outcome.changed


@pytest.mark.parametrize(
    ("wrong", "reduction"), list(zip(WRONG, ["none", "mean", "sum", "none"], strict=True))
)
@pytest.mark.parametrize("name", OPERATORS)
def test_emulated_cuda_asserts(name, wrong, reduction):
    """The device is then lost, so the runner ends."""
    with pytest.raises(CrashError, match=r"(?s)class out of range.*device-side assert triggered"):
        run(name, "on_emulator", wrong, reduction)
