"""The function that a contract cites, where its `reference` is one name and nothing more."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from opwright.contract import Contract

_NAME = re.compile(r"(torch|numpy|scipy)(\.[A-Za-z]\w*)+", re.ASCII)
# A citation that leaves these to their defaults can mean only one function.
_SETTLED = {"out", "inplace", "dtype", "weight", "bias"}
_ROW = "normalized_shape"


@dataclass(frozen=True)
class Cited:
    function: Callable[..., Any]
    positional: tuple[str, ...]  # the operator's tensors that it knows by other names
    takes_row: bool
    takes_torch: bool
    is_binding: bool  # it has no parameter, such as `dim`, that the operator may fix otherwise

    def __call__(self, arguments: Mapping[str, Any]) -> Any:
        tensors = [arguments[name] for name in self.positional]
        named = {name: value for name, value in arguments.items() if name not in self.positional}
        if self.takes_row:
            named[_ROW] = next(iter(arguments.values())).shape[-1:]
        return self.function(*tensors, **named)


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """torch's built-in functions have no signature, but it keeps stand-ins that do."""
    from torch.overrides import get_testing_overrides

    for each in (function, get_testing_overrides().get(function, function)):
        try:
            parameters = inspect.signature(each).parameters.values()
        except (TypeError, ValueError):
            continue
        if named := {
            p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        }:
            return named
    return {}


def find(contract: Contract) -> Cited | None:
    """None unless it takes every argument: the tensors in order, and the others by name."""
    if (
        contract.kind == "image"
        or contract.seed
        or contract.written
        or not _NAME.fullmatch(contract.reference)
    ):
        return None
    try:
        function = pkgutil.resolve_name(contract.reference)
    except (ImportError, AttributeError):
        return None
    if inspect.isclass(function) or not callable(function):
        return None
    left = _parameters(function)
    takes_row = contract.kind == "rowwise" and not contract.axis and bool(left.pop(_ROW, None))
    keywords = {name for name, p in left.items() if p.kind is not p.POSITIONAL_ONLY}
    unknown = [param for param in contract.params if param.name not in keywords]
    left = {k: p for k, p in left.items() if k not in keywords & {q.name for q in contract.params}}
    slots = [p.name for p in left.values() if p.default in (p.empty, None) and p.name != "out"]
    if len(unknown) > len(slots) or unknown != list(contract.inputs[: len(unknown)]):
        return None
    rest = [left[name] for name in left if name not in slots[: len(unknown)]]
    if any(p.default is p.empty for p in rest):
        return None
    return Cited(
        function,
        positional=tuple(param.name for param in unknown),
        takes_row=takes_row,
        takes_torch=contract.reference.startswith("torch."),
        is_binding=contract.kind == "elementwise" or {p.name for p in rest} <= _SETTLED,
    )
