"""The generated C of small graphs, as files that a person can read and review."""

import difflib
import os
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import opwright

GOLDEN = Path(__file__).resolve().parent / "golden"
UPDATE = "UPDATE_REFS=1 tools/bazel --tool python -m pytest tests/compile/golden_test.py"
OPTIONS = {"fallback": False, "pack_weights": True}
r = torch.randn


def rms_norm(x, weight):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * weight


def rotate(x, cos, sin):
    return x * cos + torch.cat([-x[..., 16:], x[..., :16]], -1) * sin


def append(cache, at, row):
    cache[at] = row


def causal(x):
    steps = torch.arange(x.shape[-1])
    return x.masked_fill(steps[:, None] < steps, -torch.inf)


def graphs():
    """By name: the function, its arguments, and the keywords of `explain`."""
    ints, rows = torch.arange(1, 41, dtype=torch.int32), torch.tensor([3, 1, 2])
    block = nn.Sequential(nn.Conv2d(8, 16, 1), nn.BatchNorm2d(16), nn.ReLU()).eval()
    return {
        "bias_relu": (lambda x, b: (x + b).relu(), [r(8, 33), r(33)], {}),
        "comparison": (lambda a, b: a < b, [r(64), r(64)], {}),
        "promotion": (lambda h, n: h * 2 + n, [r(40).half(), ints], {}),
        "integer_division": (lambda a, b: a // b + a % b, [ints, ints.flip(0)], {}),
        "views": (lambda x: x[1:, ::2].t() * 3, [r(5, 12)], {}),
        "transpose": (lambda x: x.t().contiguous(), [r(64, 96)], {}),
        "column_sums": (lambda x: x.sum(0), [r(300, 48)], {}),
        "long_sum": (lambda x: x.sum(), [r(100_000)], {}),
        "argmax": (lambda x: x.argmax(1), [r(4, 10)], {}),
        "cumsum": (lambda x: x.cumsum(1), [r(4, 10)], {}),
        "softmax": (lambda x: causal(x).softmax(-1), [r(48, 48)], {}),
        "dynamic_softmax": (lambda x: x.softmax(-1), [r(12, 50)], {"dynamic": True}),
        "residual_norm": (
            lambda x, y, w: F.layer_norm(x + y, [64], w),
            [r(9, 64), r(9, 64), r(64)],
            {},
        ),
        "rms_norm": (rms_norm, [r(9, 64).bfloat16(), r(64).bfloat16()], {}),
        "rotary": (rotate, [r(4, 9, 32), r(9, 32), r(9, 32)], {}),
        "embedding": (F.embedding, [rows, r(10, 32)], {}),
        "cache_update": (append, [r(10, 32), rows, r(3, 32)], {}),
        "max_pool": (lambda x: F.max_pool2d(x, 3, 2, 1), [r(1, 9, 9, 16).permute(0, 3, 1, 2)], {}),
        "linear_gelu": (nn.Sequential(nn.Linear(32, 64), nn.GELU()), [r(5, 32)], {}),
        "conv_block": (block, [r(1, 6, 6, 8).permute(0, 3, 1, 2)], {}),
        "attention": (F.scaled_dot_product_attention, [r(1, 2, 8, 16) for _ in "qkv"], {}),
        "catalogue": (lambda x: torch.ops.opwright.softmax(x + 1), [r(4, 16)], {}),
        "fused": (lambda a, b: torch.ops.opwright.swiglu(a + 1, b), [r(4, 16), r(4, 16)], {}),
        "backward": (lambda x: x.tanh().sum(1), [r(4, 32, requires_grad=True)], {"backward": True}),
    }


@pytest.mark.parametrize("name", graphs())
def test_generated_c(name):
    function, arguments, keywords = graphs()[name]
    with torch.set_grad_enabled("backward" in keywords):
        found = opwright.explain(function, *arguments, options=OPTIONS, **keywords)
    path = GOLDEN / f"{name}.c"
    if os.environ.get("UPDATE_REFS") == "1":
        path.write_text(found.source)
    stored = path.read_text() if path.exists() else ""
    lines = [text.splitlines(keepends=True) for text in (stored, found.source)]
    difference = "".join(difflib.unified_diff(*lines, path.name, "generated"))
    assert not difference, f"{difference}\nIf the change is intended, run:\n  {UPDATE}"


def test_every_golden_file_has_a_graph():
    assert {path.stem for path in GOLDEN.glob("*.c")} <= graphs().keys()
