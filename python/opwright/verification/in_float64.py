"""Runs torch code in float64, with its weights, its casts and the tensors that it closes over."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opwright.verification.arrays import leaves_of, rebuilt

_CASTS = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16)


def _wide(value: Any) -> Any:
    if isinstance(value, torch.dtype) and value.is_floating_point and value.itemsize > 1:
        return torch.float64
    is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
    return value.double() if is_float else value


def _widened(tree: Any) -> Any:
    leaves = leaves_of(tree)
    wide = list(map(_wide, leaves))
    return (
        tree
        if all(a is b for a, b in zip(leaves, wide, strict=True))
        else rebuilt(tree, iter(wide))
    )


class InFloat64(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        func = torch.Tensor.double if func in _CASTS else func
        return _widened(func(*_widened(args), **_widened(kwargs or {})))
