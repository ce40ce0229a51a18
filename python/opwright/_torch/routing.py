"""Sends a call of opwright.ops through torch's dispatcher. Dynamo traces this file."""

from typing import Any

import numpy as np
import torch
from torch.utils.dlpack import from_dlpack

from opwright import _pillow, _streams
from opwright.contract.dtypes import CPU
from opwright.registry import find

# For each operator, by its key: its namespace, and the names of its functional and writing forms.
NAMES: dict[str, tuple[str, str, str]] = {}
# For each operator: which arguments are tensors, the keyword-only names, and the results' names.
SIGNATURES: dict[str, tuple[list[tuple[int, str]], list[str], list[str]]] = {}
# For each operator, the lists that the dispatcher takes only flat and in full: their positions, and
# how many items one number stands for.
LISTS: dict[str, list[tuple[int, int]]] = {}


def _flat(value: Any, repeats: int) -> list[Any]:
    # Dynamo cannot trace a union of these types.
    if isinstance(value, (np.ndarray, np.generic, torch.Tensor)):
        value = value.tolist()
    if not isinstance(value, (list, tuple, range)):
        return [value] * repeats
    return [number for item in value for number in _flat(item, 1)]


def _from_device(value: Any) -> torch.Tensor:
    """A finished copy if its library is on another stream, which may at once reuse the memory."""
    tensor = from_dlpack(value)
    if tensor.is_cuda:
        stream = torch.cuda.current_stream(tensor.device)
        if _streams.current(value) != (stream.cuda_stream or _streams.LEGACY):
            tensor = tensor.clone()
            stream.synchronize()
    return tensor


def _as_tensor(op: str, name: str, value: Any) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        if not isinstance(value, np.ndarray):
            if value.__dlpack_device__()[0] != CPU:
                return _from_device(value)
            value = np.from_dlpack(value)
        # A copy, since torch cannot hold a negative stride or a read-only array.
        return torch.from_numpy(value.copy())
    if value.layout != torch.strided or value.is_nested or value.is_quantized:
        raise TypeError(f"{op}: {name} is sparse, nested or quantized; supported: dense tensors")
    return value


def through_torch(op: str, arguments: list[Any], out: Any, in_place: bool) -> Any:
    tensors, keyword_names, results = SIGNATURES[op]
    if _pillow.has_image([*arguments, out]) and find(op).contract.kind == "image":
        *arguments, out = _pillow.read(op, [*arguments, out])
    targets = (
        {} if out is None else dict(zip(results, out if len(results) > 1 else [out], strict=True))
    )
    for name, target in targets.items():
        if not isinstance(target, torch.Tensor) and not (in_place and target is None):
            raise TypeError(
                f"{op}: {name} must be a torch tensor in a call that torch records or traces"
            )
    for position, name in tensors:
        if arguments[position] is not None:
            arguments[position] = _as_tensor(op, name, arguments[position])
    for position, repeats in LISTS[op]:
        arguments[position] = _flat(arguments[position], repeats)
    split = len(arguments) - len(keyword_names)
    positional, keywords = (
        arguments[:split],
        dict(zip(keyword_names, arguments[split:], strict=True)),
    )
    namespace, own_name, writing_name = NAMES[op]
    operators = getattr(torch.ops, namespace)
    if out is None:
        return getattr(operators, own_name).default(*positional, **keywords)
    if in_place:
        return getattr(operators, writing_name).default(*positional, **keywords)
    getattr(operators, own_name).out(*positional, **keywords, **targets)
    return tuple(out) if len(results) > 1 else out


def list_through_torch(op: str, rows: list[tuple[Any, ...]], stacks: bool) -> Any:
    """The dispatcher sees a call for each image. A row ends with the layout and `out`."""
    results = []
    for image, *attributes, layout, out in rows:
        tensor = _as_tensor(op, SIGNATURES[op][0][0][1], image)
        own = layout.removeprefix("N") if layout and tensor.ndim == 3 else layout
        results.append(
            through_torch(op, [tensor, *attributes, own], None if stacks else out, False)
        )
    if not stacks:
        return results
    if len({tuple(result.shape[1:]) for result in results}) != 1:
        raise ValueError(f"{op}: the results are one batch, so their sizes and channels must agree")
    batch, out = torch.cat(results), rows[0][-1]
    if out is not None and (out.shape != batch.shape or out.dtype != batch.dtype):
        raise ValueError(f"{op}: out is not a {batch.dtype} tensor of shape {list(batch.shape)}")
    return batch if out is None else out.copy_(batch)
