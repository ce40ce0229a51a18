"""Checks a written argument's memory, in calls that torch records or traces and C never sees."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from opwright._torch import compat, fake
from opwright.contract import Contract

_ORIGIN = np.zeros(1, np.uint8)  # its address stands for a storage's, and nothing is read there


def _bytes_of(tensor: torch.Tensor) -> np.ndarray:
    size = tensor.element_size()
    offset, *strides = fake.typical([tensor.storage_offset(), *tensor.stride()])
    shape, steps = (
        (2, *fake.typical(tensor.shape), size),
        (size * step for step in (offset, *strides)),
    )
    return np.lib.stride_tricks.as_strided(_ORIGIN, shape, (*steps, 1))[1]


def check(contract: Contract, values: Sequence[Any], targets: Sequence[Any]) -> None:
    """Raises ValueError if a written argument shares an element with another argument."""
    given = {
        p.name: v
        for p, v in zip(contract.params, values, strict=True)
        if p.is_tensor and v is not None
    }
    written = [
        r.updates
        for r, to in zip(contract.results, targets, strict=True)
        if r.updates and to is given[r.updates]
    ]
    for name in written:
        for other, tensor in given.items():
            if other == name or not compat.is_alias_of(given[name], tensor):
                continue
            ours, theirs = _bytes_of(given[name]), _bytes_of(tensor)
            may_coincide = contract.kind == "elementwise" and other not in written
            if may_coincide and ours.__array_interface__ == theirs.__array_interface__:
                continue
            if np.shares_memory(ours, theirs):
                raise ValueError(
                    f"{contract.name}: {name} overlaps {other} in memory; pass separate memory"
                )
