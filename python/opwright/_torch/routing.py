"""Sends a call of opwright.ops through torch's dispatcher. Dynamo traces this file."""

from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import from_dlpack

from opwright.contract.dtypes import CPU

# For each operator: which arguments are tensors, the keyword-only names, and the results' names.
SIGNATURES: dict[str, tuple[list[tuple[int, str]], list[str], list[str]]] = {}


def _as_tensor(op: str, name: str, value: Any) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        if not isinstance(value, np.ndarray):
            if value.__dlpack_device__()[0] != CPU:
                return from_dlpack(value)
            value = np.from_dlpack(value)
        # A copy, since torch cannot hold a negative stride or a read-only array.
        return torch.from_numpy(value.copy())
    if value.layout != torch.strided or value.is_nested or value.is_quantized:
        raise TypeError(f"{op}: {name} is sparse, nested or quantized; supported: dense tensors")
    return value


def through_torch(op: str, arguments: list[Any], out: Any, in_place: bool) -> Any:
    tensors, keyword_names, results = SIGNATURES[op]
    for position, name in tensors:
        if arguments[position] is not None:
            arguments[position] = _as_tensor(op, name, arguments[position])
    split = len(arguments) - len(keyword_names)
    positional, keywords = (
        arguments[:split],
        dict(zip(keyword_names, arguments[split:], strict=True)),
    )
    if out is None:
        return getattr(torch.ops.opwright, op).default(*positional, **keywords)
    targets = dict(zip(results, out if len(results) > 1 else [out], strict=True))
    for name, target in targets.items():
        if not isinstance(target, torch.Tensor):
            raise TypeError(
                f"{op}: {name} must be a torch tensor in a call that torch records or traces"
            )
    if in_place:
        getattr(torch.ops.opwright, op + "_").default(*positional, **keywords)
        return out
    getattr(torch.ops.opwright, op).out(*positional, **keywords, **targets)
    return tuple(out) if len(results) > 1 else out
