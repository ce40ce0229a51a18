"""The resources of kernels.cu, as nvcc compiled it."""

from pathlib import Path

import pytest

from tools.profile import cubins

LIBRARY = Path("tools/gate/optimise/tests/libkernels.so")
KERNELS = cubins.kernels(LIBRARY)


@pytest.mark.parametrize("architecture", [80, 90])
def test_each_kernels_resources_are_read(architecture):
    few, many, arrays = (KERNELS[k, architecture] for k in ("hoard<4>", "hoard<100>", "arrays"))
    assert (few.spills, few.local_bytes, few.shared_bytes) == (0, 0, 0)
    assert 4 < few.registers <= 32
    # 1024 threads leave each 64 registers, so at least 36 values are stored and loaded.
    assert (many.registers, many.spills >= 72, many.local_bytes >= 4 * 36) == (64, True, True)
    assert (arrays.spills, arrays.local_bytes, arrays.shared_bytes) == (0, 256, 40_000)


def test_device_variables_are_counted():
    assert cubins.static_bytes(LIBRARY) == 100_000
