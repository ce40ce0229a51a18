"""Pieces of an operator's Python functions and their type stubs."""

from collections.abc import Iterable

from opwright.contract import Contract
from opwright.contract.schema import Param

_SCALARS = {"int": "int", "float": "float", "bool": "bool"}


def _annotation(contract: Contract, param: Param) -> str:
    if param.is_tensor:
        kind = "TensorT" if param == contract.inputs[0] else "Tensor"
    elif param.choices:
        choices = contract.layouts if param not in contract.kernel_params else param.choices
        kind = f"Literal[{', '.join(map(repr, choices))}]"
    elif param.type.endswith("[]"):
        item = param.type.removesuffix("[]")
        kind = f"Sequence[{item}]" + (f" | {item}" if param.length else "")
    else:
        kind = _SCALARS[param.type]
    return kind + (" | None" if param.optional else "")


def result_annotation(contract: Contract) -> str:
    count = len(contract.results)
    return "TensorT" if count == 1 else f"tuple[{', '.join(['TensorT'] * count)}]"


def annotated_parameters(contract: Contract, *, with_out: bool) -> str:
    def one(p: Param) -> str:
        return f"{p.name}: {_annotation(contract, p)}" + (
            f" = {p.default!r}" if p.has_default else ""
        )

    keywords = [one(p) for p in contract.params if p.keyword_only]
    if with_out:
        keywords.append(f"out: {result_annotation(contract)} | None = None")
    positional = [one(p) for p in contract.params if not p.keyword_only]
    return ", ".join([*positional, *(["*", *keywords] if keywords else [])])


def names(params: Iterable[Param]) -> str:
    return ", ".join(param.name for param in params)
