"""A contract's schema, as torch spells it."""

from collections.abc import Sequence
from typing import Any

import torch

from opwright.contract import Contract
from opwright.contract.schema import Param

_ALIASES = "abcd"


def packet(contract: Contract, suffix: str = "") -> Any:
    """The operator's overloads in torch.ops; with the suffix "_", those of its in-place form."""
    return getattr(getattr(torch.ops, contract.namespace), contract.name + suffix)


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    return repr(list(value) if isinstance(value, tuple) else value)


def _argument(param: Param) -> str:
    kind = param.type.replace("int", "SymInt").replace("[]", f"[{param.length or ''}]")
    value = param.normalised(param.default)
    if param.type == "int[]" and param.length and isinstance(param.default, int):
        # torch repeats a single int for this, but not for SymInt[N].
        kind, value = f"int[{param.length}]", param.default
    elif param.type == "float[]" and value:
        value = tuple(map(float, value))
    default = f"={_literal(value)}" if param.has_default else ""
    return f"{kind}{'?' * param.optional} {param.name}{default}"


def _schema(name: str, contract: Contract, more_keywords: list[str], returns: list[str]) -> str:
    positional = [_argument(p) for p in contract.params if not p.keyword_only]
    keywords = [_argument(p) for p in contract.params if p.keyword_only] + more_keywords
    arguments = ", ".join([*positional, *(["*", *keywords] if keywords else [])])
    results = returns[0] if len(returns) == 1 else f"({', '.join(returns)})"
    return f"{name}({arguments}) -> {results}"


def functional(contract: Contract) -> str:
    return _schema(contract.name, contract, [], ["Tensor"] * len(contract.results))


def with_out(contract: Contract) -> str:
    written = [f"Tensor({alias}!)" for alias in _ALIASES[: len(contract.results)]]
    outputs = [
        f"{kind} {result.name}" for kind, result in zip(written, contract.results, strict=True)
    ]
    return _schema(f"{contract.name}.out", contract, outputs, written)


def in_place(contract: Contract) -> str:
    return _schema(f"{contract.name}_", contract, [], ["Tensor(a!)"]).replace(
        "(Tensor ", "(Tensor(a!) ", 1
    )


def in_order(contract: Contract, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    """Every argument. The dispatcher leaves out those that have their default."""
    return [
        *args,
        *(kwargs.get(p.name, p.normalised(p.default)) for p in contract.params[len(args) :]),
    ]


def for_dispatcher(contract: Contract, values: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    pairs = list(zip(contract.params, values, strict=True))
    return [v for p, v in pairs if not p.keyword_only], {
        p.name: v for p, v in pairs if p.keyword_only
    }
