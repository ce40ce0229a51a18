"""Fits the contracts' `aten` rules to the operators of this torch, and matches calls to them."""

import functools
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from opwright._torch.compat import OpOverloadPacket, has_kernel, schema_of
from opwright.contract import Contract, ContractError
from opwright.contract.aten import ANYTHING, Name, Rule, Term
from opwright.contract.model import OWN_NAMESPACE
from opwright.registry import Entry

Target = Callable[..., Any]  # an ATen overload, or a function that torch writes in Python
_REQUIRED = inspect.Parameter.empty


class RefusalError(Exception):
    """Why an operator cannot take a call."""


@dataclass(frozen=True)
class _Argument:
    name: str
    default: Any
    is_tensor: bool | None  # None if that is not declared


@dataclass(frozen=True)
class Candidate:
    """A rule, fitted to one target."""

    contract: Contract
    rule: Rule
    arguments: tuple[_Argument, ...]  # the target's
    pattern: Mapping[str, Term]  # for each of those

    def match(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The values of the rule's names in a call of the target."""
        found: dict[str, Any] = {}
        for k, argument in enumerate(self.arguments):
            value = args[k] if k < len(args) else kwargs.get(argument.name, argument.default)
            if not _matches(self.pattern[argument.name], value, found):
                given = "a tensor" if isinstance(value, torch.Tensor) else repr(value)
                raise RefusalError(
                    f"{self.contract.name}: {argument.name} is {given}; supported: {self.rule.text}"
                )
        return found


def _matches(term: Term, value: Any, found: dict[str, Any]) -> bool:
    if isinstance(term, Name):
        found[term.text] = value
        return True
    if isinstance(term, list | tuple):
        return (
            isinstance(value, list | tuple)
            and len(value) == len(term)
            and all(_matches(part, item, found) for part, item in zip(term, value, strict=True))
        )
    return not isinstance(value, torch.Tensor) and bool(value == term)


def _overloads(rule: Rule, results: int) -> Iterator[tuple[Target, tuple[_Argument, ...]]]:
    """Those that the dispatcher knows, and that only compute so many new tensors."""
    packet = getattr(torch.ops.aten, rule.operator, None)
    if not isinstance(packet, OpOverloadPacket):
        return
    for name in packet.overloads():
        overload = getattr(packet, name)
        schema = schema_of(overload)
        if (
            rule.overload in (None, name)
            and has_kernel(overload.name())
            and [str(result.type) for result in schema.returns] == ["Tensor"] * results
            and not any(argument.alias_info for argument in schema.arguments)
        ):
            yield overload, tuple(map(_from_schema, schema.arguments))


def _from_schema(argument: Any) -> _Argument:
    default = argument.default_value if argument.has_default_value() else _REQUIRED
    return _Argument(argument.name, default, str(argument.type) in ("Tensor", "Optional[Tensor]"))


def _functions(rule: Rule) -> Iterator[tuple[Target, tuple[_Argument, ...]]]:
    """Some of torch.nn.functional, such as softsign, is Python with no operator of its own."""
    function = getattr(torch.nn.functional, rule.operator, None)
    if inspect.isfunction(function) and rule.overload is None:
        parameters = inspect.signature(function).parameters.values()
        if all(p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
            yield function, tuple(_Argument(p.name, p.default, None) for p in parameters)


def _fit(contract: Contract, rule: Rule, arguments: tuple[_Argument, ...]) -> Candidate | None:
    names = [argument.name for argument in arguments]
    if len(rule.positional) > len(names) or rule.keywords.keys() - names[len(rule.positional) :]:
        return None
    pattern = {argument.name: argument.default for argument in arguments}
    pattern |= dict(zip(names, rule.positional, strict=False)) | dict(rule.keywords)
    tensors = [rule.addend, *(rule.arguments.get(param.name) for param in contract.inputs)]
    for argument in arguments:
        term = pattern[argument.name]
        is_bound = isinstance(term, Name) and term != ANYTHING
        if term is _REQUIRED or (is_bound and argument.is_tensor not in (None, term in tensors)):
            return None
    return Candidate(contract, rule, arguments, pattern)


def fit(contract: Contract, rule: Rule) -> dict[Target, Candidate]:
    """Raises ContractError if a rule that the contract spells out fits nothing."""
    overloads = dict(_overloads(rule, len(contract.results)))
    for targets in (overloads, dict(_functions(rule))):
        fitted = {
            t: c for t, arguments in targets.items() if (c := _fit(contract, rule, arguments))
        }
        if fitted:
            return fitted
    if rule.implied:
        return {}
    schemas = "; ".join(str(schema_of(overload)) for overload in overloads)  # type: ignore[arg-type]
    raise ContractError(
        contract.build_file,
        contract.name,
        "aten",
        f'"{rule.text}" fits no operator of torch {torch.__version__}',
        f"follow {schemas}"
        if schemas
        else "name an operator that writes to no argument, and returns as many new tensors",
    )


def candidates(operators: Iterable[Entry]) -> dict[Target, list[Candidate]]:
    """For each target, in the order to try them.

    Rules that are spelled out come first, and of two alike another wheel's before Opwright's.
    """
    return _candidates(tuple(operators))


@functools.cache
def _candidates(operators: tuple[Entry, ...]) -> dict[Target, list[Candidate]]:
    rules = [(entry.contract, rule) for entry in operators for rule in entry.contract.aten]
    rules.sort(key=lambda pair: (pair[1].implied, pair[0].namespace == OWN_NAMESPACE))
    table: dict[Target, list[Candidate]] = {}
    for contract, rule in rules:
        try:
            for target, candidate in fit(contract, rule).items():
                table.setdefault(target, []).append(candidate)
        except ContractError as error:
            # A rule for another version of torch is no reason to lose the other operators.
            warnings.warn(f"opwright leaves out a rule. {error}", stacklevel=2)
    return table
