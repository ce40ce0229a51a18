"""The fake kernel: C's validation on example sizes, then the contract's shapes on symbols."""

from collections.abc import Sequence
from typing import Any

import torch

from opwright import _eager
from opwright._torch import compat, hooks
from opwright.contract import Contract
from opwright.contract.dtypes import CPU, CUDA, DTYPES
from opwright.contract.resolve import Shape, result_shapes
from opwright.contract.schema import Param

_DEVICE_TYPES = {"cpu": CPU, "meta": CPU, "cuda": CUDA}
_OTHER_DEVICE, _FLOAT, _COMPLEX = 12, 2, 5


class _UnknownError(Exception):
    """A size depends on data."""


def _example(value: Any) -> Any:
    """`value` with symbolic numbers as they are in the traced call. This adds no guard."""
    if isinstance(value, torch.Tensor):
        known = DTYPES.get(str(value.dtype).removeprefix("torch."))
        code = known.code if known else _COMPLEX if value.is_complex() else _FLOAT
        device = _DEVICE_TYPES.get(value.device.type, _OTHER_DEVICE)
        bits = value.dtype.itemsize * 8
        return code, bits, device, value.device.index or 0, _example(value.shape)
    if isinstance(value, list | tuple):
        return [_example(item) for item in value]
    if isinstance(value, torch.SymInt | torch.SymFloat):
        if value.node.hint is None:
            raise _UnknownError
        return value.node.hint
    return value


def typical(sizes: Sequence[Any]) -> Shape:
    """Sizes or strides that are in the order of the real ones, even if they depend on data."""
    try:
        return tuple(_example(sizes))
    except _UnknownError:
        terms = [size.node.expr if isinstance(size, torch.SymInt) else size for size in sizes]
        return tuple(
            t if isinstance(t, int) else int(t.xreplace(dict.fromkeys(t.free_symbols, 4096)))
            for t in terms
        )


def validate(contract: Contract, values: Sequence[Any], out: Sequence[torch.Tensor] = ()) -> None:
    """Raises what the real call would.

    With sizes that depend on data, that is left to the real call.
    """
    # A seed may be a tensor, on the CPU whatever the call's device.
    values = [0 if p.is_seed else v for p, v in zip(contract.params, values, strict=True)]
    names = [param.name for param in (*contract.params, *contract.results)]
    given = zip(names, [*values, *out], strict=False)
    by_meta = {v.device.type == "meta": name for name, v in given if isinstance(v, torch.Tensor)}
    if len(by_meta) > 1:
        raise ValueError(
            f"{contract.name}: {by_meta[True]} is on meta, but {by_meta[False]} is not; "
            "all tensors must be on one device"
        )
    try:
        examples = _example(values), _example(out)
    except _UnknownError:
        return
    _eager.operator(contract.key).validate(*examples)


def _unbacked(bound: Any) -> Any:
    if isinstance(bound, int):
        return bound and torch.library.get_ctx().new_dynamic_size(max=bound)
    size = torch.library.get_ctx().new_dynamic_size()
    compat.check(size <= bound)
    return size


def results(contract: Contract, values: Sequence[Any]) -> Any:
    validate(contract, values)
    named = {param.name: value for param, value in zip(contract.params, values, strict=True)}
    tensors = {p.name: named[p.name] for p in contract.inputs if named[p.name] is not None}
    attributes = {p.name: named[p.name] for p in contract.attributes}
    shapes = result_shapes(
        contract, {name: tuple(t.shape) for name, t in tensors.items()}, attributes
    )
    leading = tensors[contract.leading.name]
    if contract.counted:
        counted = list(map(contract.is_counted, contract.results))
        count = _unbacked(shapes[counted.index(True)][0])
        shapes = [
            (count, *s[1:]) if is_cut else s for s, is_cut in zip(shapes, counted, strict=True)
        ]

    def allocate(result: Param, shape: Shape) -> torch.Tensor:
        """With the same strides as the binding gives."""
        dtype = getattr(torch, result.dtype_for(str(leading.dtype).removeprefix("torch.")))
        model = tensors.get(contract.model_of(result) or "")
        if model is not None and model.ndim == len(shape) and all(sizes := typical(model.shape)):
            return hooks.allocate_ordered(leading, shape, dtype, sizes, typical(model.stride()))
        for tensor in tensors.values() if contract.kind == "elementwise" else ():
            if tensor.ndim == len(shape) and tuple(tensor.shape) == shape:
                return torch.empty_like(tensor)
        return leading.new_empty(shape, dtype=dtype)

    fresh = list(map(allocate, contract.results, shapes))
    return fresh[0] if len(fresh) == 1 else tuple(fresh)
