"""A contract's schema, as torch spells it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opwright._torch.compat import OpOverload
from opwright.contract import Contract
from opwright.contract.model import key_of
from opwright.contract.schema import Param
from opwright.registry import every_entry

_ALIASES = "abcd"


def packet(contract: Contract, writes: bool = False) -> Any:
    """The overloads in torch.ops of the operator's functional form, or of its writing one."""
    name = contract.writing_name if writes else contract.functional_name
    return getattr(getattr(torch.ops, contract.namespace), str(name))


def kernel_name(contract: Contract) -> str:
    """Of the operator that has the kernel. It takes a seed as a tensor, which a graph can draw.

    As an overload, that would take the calls without a seed too.
    """
    return f"_{contract.name}_seeded" if contract.seed else contract.functional_name


def kernel_overload(contract: Contract) -> Any:
    return getattr(getattr(torch.ops, contract.namespace), kernel_name(contract)).default


def contract_of(overload: Any) -> Contract | None:
    """Of the operator, in any wheel, whose kernel a node's target is."""
    if not isinstance(overload, OpOverload):
        return None
    name, known = overload.overloadpacket.__name__, every_entry()
    names = (name, name.removesuffix("_functional"), name[1:].removesuffix("_seeded"))
    keys = (key_of(overload.namespace, name) for name in names)
    found = (known[key].contract for key in keys if key in known)
    return next((contract for contract in found if kernel_overload(contract) is overload), None)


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
    optional = param.optional or (param.is_seed and param.has_default)
    return f"{kind}{'?' * optional} {param.name}{default}"


def _schema(
    name: str,
    contract: Contract,
    more_keywords: list[str],
    returns: list[str],
    spelled: Mapping[str, str],
) -> str:
    """`spelled` has the arguments that differ from the contract's."""
    texts = {p: spelled.get(p.name) or _argument(p) for p in contract.params}
    positional = [text for p, text in texts.items() if not p.keyword_only]
    keywords = [text for p, text in texts.items() if p.keyword_only] + more_keywords
    arguments = ", ".join([*positional, *(["*", *keywords] if keywords else [])])
    results = returns[0] if len(returns) == 1 else f"({', '.join(returns)})"
    return f"{name}({arguments}) -> {results}"


def functional(contract: Contract) -> str:
    return _schema(contract.functional_name, contract, [], ["Tensor"] * len(contract.results), {})


def seeded(contract: Contract, seed: str) -> str:
    spelled = {
        seed: f"Tensor? {seed}=None" if contract.param(seed).has_default else f"Tensor {seed}"
    }
    return _schema(kernel_name(contract), contract, [], ["Tensor"] * len(contract.results), spelled)


def with_out(contract: Contract) -> str:
    written = [f"Tensor({alias}!)" for alias in _ALIASES[: len(contract.results)]]
    outputs = [
        f"{kind} {result.name}" for kind, result in zip(written, contract.results, strict=True)
    ]
    return _schema(f"{contract.functional_name}.out", contract, outputs, written, {})


def writing(contract: Contract) -> str:
    kinds = {to: f"Tensor({_ALIASES[k]}!)" for k, to in enumerate(contract.destinations) if to}
    pairs = zip(contract.results, contract.destinations, strict=True)
    returns = [kinds[to] if to else "Tensor" for result, to in pairs if result.is_returned]
    spelled = {name: f"{kind} {name}" for name, kind in kinds.items()}
    return _schema(str(contract.writing_name), contract, [], returns, spelled)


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
