"""Pieces of an operator's Python functions and their type stubs."""

from collections.abc import Iterable
from dataclasses import dataclass

from opwright.contract import Contract
from opwright.contract.schema import Param

_SCALARS = {"int": "int", "float": "float", "bool": "bool"}
_LONG_LIST = 64  # an argument that may be so long is taken to have any length


def _annotation(contract: Contract, param: Param) -> str:
    if param.is_tensor:
        kind = "TensorT" if param == contract.inputs[0] else "Tensor"
    elif param.choices:
        choices = param.choices if param in contract.options else contract.layouts
        kind = f"Literal[{', '.join(map(repr, choices))}]"
    elif param.type.endswith("[]"):
        item = param.type.removesuffix("[]")
        kind = f"Sequence[{item}]" + (f" | {item}" if param.repeats else "")
        kind += f" | Sequence[{kind}] | Tensor" if param.columns else ""
    else:
        kind = _SCALARS[param.type]
    return kind + (" | None" if param.optional else "")


def result_annotation(contract: Contract) -> str:
    count = len(contract.results)
    return "TensorT" if count == 1 else f"tuple[{', '.join(['TensorT'] * count)}]"


@dataclass(frozen=True)
class Overload:
    """The types of an image operator for one kind of first argument."""

    images: str
    result: str
    is_list: bool = False


def overloads(contract: Contract) -> list[Overload]:
    if contract.kind != "image":
        return []
    several = "{}" if contract.stacks else "list[{}]"
    return [
        Overload("TensorT", "TensorT"),
        Overload("PillowImage", "NDArray[Any]"),
        Overload("Sequence[TensorT]", several.format("TensorT"), is_list=True),
        Overload("Sequence[Tensor | PillowImage]", several.format("Any"), is_list=True),
    ]


def _lengths(contract: Contract, param: Param) -> tuple[int, ...] | None:
    """Those that a list may have, by its type or by what `requires` says of its length alone."""
    if param.length:
        return (param.length,)
    conditions = [
        r.condition
        for r in contract.requirements
        if r.condition.names == {param.name}
        and param.name not in r.condition.text.replace(f"len({param.name})", "")
    ]
    lengths = [
        length
        for length in range(1, _LONG_LIST + 1)
        if all(condition.evaluate({param.name: range(length)}) for condition in conditions)
    ]
    return None if _LONG_LIST in lengths else tuple(lengths)


def list_forms(contract: Contract) -> str:
    """The forms of the arguments after the images, for opwright._lists."""

    def form(p: Param) -> str:
        if not p.type.endswith("[]"):
            return "ONE"
        if p.columns:
            return "MATRIX"
        if p.length or p.extent == "S":
            return "REPEATED"
        return "ONE_OR_SEVERAL" if p.extent == "*" else "SEVERAL"

    entries = [
        f"{p.name!r}: (_lists.{form(p)}, {_lengths(contract, p)})" for p in contract.attributes
    ]
    return f"{{{', '.join(entries)}}}"


def annotated_parameters(
    contract: Contract, *, with_out: bool, overload: Overload | None = None
) -> str:
    def one(p: Param) -> str:
        kind = _annotation(contract, p)
        if overload and p.is_tensor:
            kind = overload.images
        elif overload and overload.is_list:
            kind += f" | Sequence[{kind}]" + " | Tensor" * (not p.choices and not p.columns)
        return f"{p.name}: {kind}" + (f" = {p.default!r}" if p.has_default else "")

    keywords = [one(p) for p in contract.params if p.keyword_only]
    if with_out:
        out = overload.result if overload else result_annotation(contract)
        keywords.append(f"out: {out}{' | Tensor' * out.startswith('list')} | None = None")
    positional = [one(p) for p in contract.params if not p.keyword_only]
    return ", ".join([*positional, *(["*", *keywords] if keywords else [])])


def names(params: Iterable[Param]) -> str:
    return ", ".join(param.name for param in params)
