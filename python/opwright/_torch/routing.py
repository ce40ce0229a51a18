"""Sends a call of opwright.ops through torch's dispatcher. Dynamo traces this file."""

from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

# For each operator: which arguments are tensors, the keyword-only names, and the results' names.
SIGNATURES: dict[str, tuple[list[tuple[int, str]], list[str], list[str]]] = {}


def _as_tensor(op: str, name: str, value: Any) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        return from_dlpack(value)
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
    if in_place:
        getattr(torch.ops.opwright, op + "_").default(*positional, **keywords)
        return out
    for name, target in zip(results, out if len(results) > 1 else [out], strict=True):
        keywords[name] = _as_tensor(op, name, target)
    getattr(torch.ops.opwright, op).out(*positional, **keywords)
    return tuple(out) if len(results) > 1 else out
