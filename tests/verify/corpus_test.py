"""Each planted bug is found under its rule, and no right kernel is blamed."""

import importlib.util
import os

import pytest

import opwright
from tests.verify import in_c, in_torch

KERNELS = in_torch.KERNELS + in_c.KERNELS
if importlib.util.find_spec("triton"):
    from tests.verify import in_triton

    KERNELS += in_triton.KERNELS

_DECOMPOSED = [kernel.name for kernel in KERNELS if kernel.name.startswith("decomposed_")]
_STEP = 1 if os.environ.get("OPWRIGHT_THOROUGH") else 7
_LEFT_OUT = set(_DECOMPOSED) - set(_DECOMPOSED[::_STEP])
SLICE = [kernel for kernel in KERNELS if kernel.name not in _LEFT_OUT]


@pytest.mark.parametrize("kernel", SLICE, ids=lambda kernel: kernel.name)
def test_the_verdict(kernel):
    timeout = 2 if "hangs" in kernel.rules else None
    report = opwright.verify(kernel.function, kernel.reference, [kernel.example], timeout=timeout)
    failed = {failure.rule.removeprefix("VER-") for failure in report.failures}
    assert report.ok == (not kernel.rules), report
    assert failed & set(kernel.rules) if kernel.rules else report.compared >= 20, report
