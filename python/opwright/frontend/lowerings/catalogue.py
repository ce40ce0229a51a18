"""The catalogue's operators, which generated code calls directly."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opwright._torch.compat import OpOverload
from opwright.compiler import build
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.ir import Buffer
from opwright.frontend.lowerings.registry import LOWERINGS, Result
from opwright.registry import entries


def call_operator(name: str, arguments: Mapping[str, Any], results: Sequence[Buffer]) -> None:
    """Arguments that are left out have their defaults. The results are `fresh`."""
    if name not in entries():
        raise NotImplementedError(f"the operator {name} is not installed")
    contract = entries()[name].contract
    values = contract.with_defaults(arguments)
    flat = [item for v in values.values() for item in (v if isinstance(v, tuple) else [v])]
    if any(isinstance(item, Expr) for item in flat):
        raise NotImplementedError("a float or bool argument is dynamic")
    inputs = {p.name: values[p.name] and build.in_memory(values[p.name]) for p in contract.inputs}
    outputs = {param.name: buffer for param, buffer in zip(contract.results, results, strict=True)}
    attributes = {param.name: values[param.name] for param in contract.attributes}
    build.call("calls/operator", inputs, outputs, contract=contract, arguments=attributes)


def as_in_eager(result: Result) -> Buffer:
    """Fresh memory, with its dimensions in eager's order."""
    strides = [ix.hint(result.size(stride)) for stride in result.fake.stride()]
    order = sorted(range(len(strides)), key=lambda d: -strides[d])
    return build.fresh(result.shape, result.dtype, order)


def _for_operator(op: OpOverload) -> Callable[..., Any] | None:
    name = op.name().removeprefix("opwright::")

    def lower(result: Any, *args: Any, **keywords: Any) -> Any:
        names = [param.name for param in entries()[name].contract.params]
        made = [as_in_eager(part) for part in (result if isinstance(result, list) else [result])]
        call_operator(name, dict(zip(names, args, strict=False)) | keywords, made)
        return made if isinstance(result, list) else made[0]

    return lower if name in entries() else None


LOWERINGS["opwright"] = _for_operator
