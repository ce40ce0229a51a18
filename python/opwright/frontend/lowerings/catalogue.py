"""Operators that have a contract. Generated code calls their kernels, or fuses them."""

from collections.abc import Mapping, Sequence
from typing import Any

from opwright.compiler import build, fused_kernels
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.ir import Buffer
from opwright.contract import Contract
from opwright.frontend.lowerings.registry import LOWERINGS, OPERATOR, Result
from opwright.frontend.substitution.copy import NAMESPACE
from opwright.registry import every_entry, find


def call_operator(key: str, arguments: Mapping[str, Any], results: Sequence[Buffer]) -> None:
    """Arguments that are left out have their defaults. The results are `fresh`."""
    if key not in every_entry():
        raise NotImplementedError(f"the operator {key} is not installed")
    contract = find(key).contract
    values = contract.with_defaults(arguments)
    flat = [item for v in values.values() for item in (v if isinstance(v, tuple) else [v])]
    if any(isinstance(item, Expr) for item in flat):
        raise NotImplementedError("a float or bool argument is dynamic")
    # A seed is a tensor here.
    held = [param for param in contract.params if param.is_tensor or param.is_seed]
    inputs = {p.name: values[p.name] and build.in_memory(values[p.name]) for p in held}
    outputs = {param.name: buffer for param, buffer in zip(contract.results, results, strict=True)}
    attributes = {param.name: values[param.name] for param in contract.params if param not in held}
    build.call("calls/operator", inputs, outputs, contract=contract, arguments=attributes)


def as_in_eager(result: Result) -> Buffer:
    """Fresh memory, with its dimensions in eager's order."""
    strides = [ix.hint(result.size(stride)) for stride in result.fake.stride()]
    order = sorted(range(len(strides)), key=lambda d: -strides[d])
    return build.fresh(result.shape, result.dtype, order)


def _operator(contract: Contract, result: Any, /, *args: Any, **keywords: Any) -> Any:
    results = result if isinstance(result, list) else [result]
    arguments = dict(zip((param.name for param in contract.params), args, strict=False)) | keywords
    made = fused_kernels.apply(contract, contract.with_defaults(arguments), results[0].shape)
    if made is None:
        made = [as_in_eager(part) for part in results]
        call_operator(contract.key, arguments, made)
    return made if isinstance(result, list) else made[0]


LOWERINGS[OPERATOR] = _operator
LOWERINGS[f"{NAMESPACE}.copy"] = lambda _, x, *__: x
