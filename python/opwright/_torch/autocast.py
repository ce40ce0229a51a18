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
    name, key = contract.name, _KEYS[device]

    def without_autocast(overload: Any, *args: Any, **kwargs: Any) -> Any:
        with compat.excluding(compat.DispatchKeySet(key)):
            return overload(*args, **kwargs)

    def functional(*args: Any, **kwargs: Any) -> Any:
        values = _cast(contract, device, schema.in_order(contract, args, kwargs))
        positional, keywords = schema.for_dispatcher(contract, values)
        return without_autocast(schema.packet(contract).default, *positional, **keywords)

    def with_out(*args: Any, **kwargs: Any) -> Any:
        return without_autocast(schema.packet(contract).out, *args, **kwargs)

    def in_place(first: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        values = _cast(contract, device, schema.in_order(contract, (first, *args), kwargs))
        positional, keywords = schema.for_dispatcher(contract, values)
        without_autocast(schema.packet(contract, "_").default, *positional, **keywords)
        return first if values[0] is first else first.copy_(values[0])

    library.impl(name, functional, key.name)
    library.impl(f"{name}.out", with_out, key.name)
    if contract.inplace:
        library.impl(f"{name}_", in_place, key.name)


def register(library: torch.library.Library, contract: Contract) -> None:
    for device in _KEYS:
        _register_on(library, contract, device)
