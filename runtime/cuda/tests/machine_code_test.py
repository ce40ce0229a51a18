"""Half types reach the tensor cores in the machine code of both chips, and float32 never does."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from opwright import registry

TOOLS = Path(os.environ["CUOBJDUMP"]).absolute()


@pytest.mark.parametrize("name", ["matmul", "conv2d", "attention"])
@pytest.mark.parametrize("ending", ["", "_backward"])
def test_tensor_cores(name, ending):
    listing = subprocess.check_output(
        [TOOLS, "--dump-sass", registry.find(name + ending).folder / "cuda.so"],
        env={**os.environ, "NVDISASM_PATH": str(TOOLS.parent)},
        text=True,
    )
    found = set()
    for kernel in listing.split("Function : ")[1:]:
        symbol, chip = kernel.split()[0], re.search(r"EF_CUDA_SM(\d+)", kernel)[1]
        for product in set(re.findall(r"\b[A-Z]MMA\S*", kernel)):
            dtype = re.search("__half|__nv_bfloat16|$", symbol)[0]
            found.add((chip, dtype, product))
            assert "LDSM" in kernel
            assert "LDGSTS" in kernel
    products = {"__half": "HMMA.16816.F32", "__nv_bfloat16": "HMMA.16816.F32.BF16"}
    assert found == {(chip, *each) for chip in ("80", "90") for each in products.items()}
