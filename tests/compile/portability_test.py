"""Generated C gives the same bits on every instruction set, compiler and number of threads."""

import platform
import shutil

import pytest
import torch
from torch import nn

from opwright import runtime
from opwright.contract.isas import ARITHMETIC_COPTS, ISAS
from tests.compile import replay
from tests.compile.against_eager import compiled

_FLAGS = ["-std=gnu11", "-O2", "-Wall", "-fno-trapping-math", *ARITHMETIC_COPTS]


def _needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {programs}")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a compiler for x86")
@pytest.mark.parametrize("isa", [name for name, isa in ISAS.items() if isa.cpu == "x86_64"])
def test_x86(isa, tmp_path):
    """One that the processor lacks is only compiled."""
    if isa == runtime.isa():
        pytest.skip("the sample is recorded on it")
    executable = replay.sample().build(tmp_path, ["cc", *_FLAGS, *ISAS[isa].copts])
    if isa in runtime.available_isas():
        replay.sample().check(executable)


@_needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
def test_neon(tmp_path):
    command = ["aarch64-linux-gnu-gcc", "-static", *_FLAGS, *ISAS["neon"].copts]
    replay.sample().check("qemu-aarch64", replay.sample().build(tmp_path, command))


@_needs("clang")
def test_clang(tmp_path):
    command = ["clang", *_FLAGS, *ISAS[runtime.isa()].copts]
    replay.sample().check(replay.sample().build(tmp_path, command))


@torch.no_grad()
def test_instruction_sets_and_threads_of_the_runtime():
    torch.manual_seed(0)
    block = nn.Sequential(nn.Conv2d(3, 16, 3), nn.SiLU(), nn.Linear(48, 80), nn.Tanh())
    x, usual, results = torch.randn(2, 3, 50, 50), runtime.isa(), []

    def function(x):
        y = block(x).flatten(0, 2)
        return [y.softmax(1), y.sum(), y.var(0), y.t() @ y, (y * 0).amax(1), (y * 0).amin(1)]

    try:
        for isa in runtime.available_isas():
            runtime.set_isa(isa)
            ours = compiled(function)
            for threads in (1, 2, 7):
                runtime.set_num_threads(threads)
                results.append(ours(x))
    finally:
        runtime.set_isa(usual)
        runtime.set_num_threads(0)
    for result in results[1:]:
        replay.assert_same_bits(result, results[0])
