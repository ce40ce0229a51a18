"""Kernels for opwright.verify to judge: each is right, or has one planted bug."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional


def normal(*shape, **more):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)), **more)


def rms_norm(x, weight, eps):
    return functional.rms_norm(x, weight.shape, weight, eps)


def layer_norm(x):
    return functional.layer_norm(x, x.shape[-1:])


# By name: a reference, and its example.
PROBLEMS = {
    "gelu": (functional.gelu, (normal(8, 64),)),
    "relu": (torch.relu, (normal(8, 64).abs(),)),
    "add": (torch.add, (normal(8, 64), normal(8, 64) + 1)),
    "silu": (functional.silu, (normal(8, 64, requires_grad=True),)),
    "softmax": (lambda x: x.softmax(-1), (normal(8, 64),)),
    "rms_norm": (rms_norm, (normal(8, 64), torch.ones(64), 1e-6)),
    "layer_norm": (layer_norm, (normal(8, 64),)),
    "sum": (lambda x, dim: x.sum(dim), (normal(8, 64), 1)),
    "row_sum": (lambda x: x.sum(-1), (normal(8, 64),)),
    "half_sum": (lambda x: x.sum(-1), (normal(8, 16).bfloat16(),)),
    "row_max": (lambda x: x.amax(-1), (normal(8, 64),)),
    "matmul": (torch.matmul, (normal(32, 32), normal(32, 32).t().contiguous())),
    "index_add": (
        lambda x, index, rows: x.index_add(0, index, rows),
        (normal(16, 8), torch.tensor([3, 9, 0, 12]), normal(4, 8)),
    ),
    "embedding": (lambda index, table: table[index], (torch.tensor([3, 9, 0]), normal(16, 8))),
}


@dataclass(frozen=True)
class Kernel:
    name: str
    function: Callable[..., Any]
    reference: Callable[..., Any]
    example: tuple
    rules: tuple[str, ...] = ()  # one of these must fail. None does, for a right one.


def collector(kernels):
    """A decorator: `@add("gelu")` for a right kernel, and `@add("gelu", "values")` for a bug."""

    def add(problem, *rules):
        def register(function):
            reference, example = PROBLEMS[problem] if isinstance(problem, str) else problem
            kernels.append(Kernel(function.__name__, function, reference, example, rules))
            return function

        return register

    return add
