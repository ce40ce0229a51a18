"""What torch.autocast does to an operator's inputs. As in torch, it leaves float64 and `out` calls
alone."""

from collections.abc import Sequence
from typing import Any

import torch

from opwright._torch import compat, schema
from opwright.contract import Contract
from opwright.contract.dtypes import LEADING

_KEYS = {"cpu": compat.DispatchKey.AutocastCPU, "cuda": compat.DispatchKey.AutocastCUDA}
_CASTABLE = (torch.float32, torch.float16, torch.bfloat16)


def _cast(contract: Contract, device: str, values: Sequence[Any]) -> list[Any]:
    castable = {
        k: value
        for k, (param, value) in enumerate(zip(contract.params, values, strict=True))
        if param.is_tensor and LEADING in param.dtypes
        if value is not None and value.dtype in _CASTABLE and value.device.type == device
    }
    if contract.autocast == "widest" and len({value.dtype for value in castable.values()}) < 2:
        return list(values)
    dtype = torch.get_autocast_dtype(device) if contract.autocast == "lower" else torch.float32
    if str(dtype).removeprefix("torch.") not in contract.dtypes:
        return list(values)
    return [value.to(dtype) if k in castable else value for k, value in enumerate(values)]


def _register_on(library: torch.library.Library, contract: Contract, device: str) -> None:
    name, key = contract.functional_name, _KEYS[device]

    def without_autocast(overload: Any, *args: Any, **kwargs: Any) -> Any:
        with compat.excluding(compat.DispatchKeySet(key)):
            return overload(*args, **kwargs)

    def functional(*args: Any, **kwargs: Any) -> Any:
        values = _cast(contract, device, schema.in_order(contract, args, kwargs))
        positional, keywords = schema.for_dispatcher(contract, values)
        return without_autocast(schema.packet(contract).default, *positional, **keywords)

    def with_out(*args: Any, **kwargs: Any) -> Any:
        return without_autocast(schema.packet(contract).out, *args, **kwargs)

    def in_place(*args: Any, **kwargs: Any) -> Any:
        given = schema.in_order(contract, args, kwargs)
        values = _cast(contract, device, given)
        positional, keywords = schema.for_dispatcher(contract, values)
        results = without_autocast(
            schema.packet(contract, writes=True).default, *positional, **keywords
        )
        originals = {
            id(cast): own.copy_(cast)
            for param, own, cast in zip(contract.params, given, values, strict=True)
            if param.name in contract.destinations and cast is not own
        }
        return compat.tree_map_only(torch.Tensor, lambda t: originals.get(id(t), t), results)

    library.impl(name, functional, key.name)
    if not contract.counted:
        library.impl(f"{name}.out", with_out, key.name)
    if contract.writing_name:
        library.impl(contract.writing_name, in_place, key.name)


def register(library: torch.library.Library, contract: Contract) -> None:
    for device in _KEYS:
        _register_on(library, contract, device)
