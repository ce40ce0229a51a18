"""Pieces of an operator's Python functions and their type stubs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from opwright.contract import Contract
from opwright.contract.schema import Param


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
        kind = param.type
    return kind + (" | None" if param.optional or (param.is_seed and param.has_default) else "")


def annotation_of(results: Sequence[Param], tensor: str = "TensorT") -> str:
    if len(results) > 1:
        return f"tuple[{', '.join([tensor] * len(results))}]"
    return tensor if results else "None"


def destinations(contract: Contract) -> str:
    """The writing form's `out`."""
    first, *others = map(str, contract.destinations)
    return f"({', '.join([first, *others])})" if others else first


def returned(contract: Contract) -> str:
    """What the writing form returns of `result`."""
    kept = [f"result[{k}]" for k, result in enumerate(contract.results) if result.is_returned]
    return "result" if len(kept) == len(contract.results) else ", ".join(kept) or "None"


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
    own = annotation_of(contract.results)
    return [
        Overload("TensorT", own),
        Overload("PillowImage", annotation_of(contract.results, "NDArray[Any]")),
        Overload("Sequence[TensorT]", several.format(own), is_list=True),
        Overload("Sequence[Tensor | PillowImage]", several.format("Any"), is_list=True),
    ]


def list_forms(contract: Contract) -> str:
    """The forms of the arguments after the images, for opwright._lists."""

    def form(p: Param) -> str:
        if p.is_tensor:
            return "_lists.TENSOR"
        if not p.type.endswith("[]"):
            return "_lists.ONE"
        if p.columns:
            return str(p.length)
        if p.length or p.extent == "S":
            return "_lists.REPEATED"
        return "_lists.ONE_OR_TUPLE" if p.extent == "*" else "_lists.SEVERAL"

    return f"{{{', '.join(f'{p.name!r}: {form(p)}' for p in contract.params[1:])}}}"


def annotated_parameters(
    contract: Contract, *, with_out: bool, overload: Overload | None = None
) -> str:
    def one(p: Param) -> str:
        kind = _annotation(contract, p)
        if overload and p == contract.params[0]:
            kind = overload.images
        elif overload and p.is_tensor:
            kind += " | PillowImage" + " | Sequence[Tensor | PillowImage]" * overload.is_list
        elif overload and overload.is_list:
            kind += f" | Sequence[{kind}]" + " | Tensor" * (not p.choices and not p.columns)
        return f"{p.name}: {kind}" + (f" = {p.default!r}" if p.has_default else "")

    keywords = [one(p) for p in contract.params if p.keyword_only]
    if with_out:
        out = overload.result if overload else annotation_of(contract.results)
        keywords.append(f"out: {out}{' | Tensor' * out.startswith('list')} | None = None")
    positional = [one(p) for p in contract.params if not p.keyword_only]
    return ", ".join([*positional, *(["*", *keywords] if keywords else [])])


def names(params: Iterable[Param]) -> str:
    return ", ".join(param.name for param in params)
