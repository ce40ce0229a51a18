"""Defines an operator in its namespace of torch.ops.

Only the functional form has a kernel. The `out` and in-place forms are composites of it and a copy,
which autograd and torch.compile see through; on plain tensors they write directly instead.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opwright import _eager, _lists
from opwright._torch import aliasing, autocast, autograd, fake, hooks, routing, schema
from opwright.contract import Contract
from opwright.contract.model import OWN_NAMESPACE
from opwright.registry import wiring_of


@functools.cache  # a library's definitions go when it is collected
def _library(namespace: str) -> torch.library.Library:
    return torch.library.Library(namespace, "FRAGMENT")


autograd.define_refusal(_library(OWN_NAMESPACE))


def _write_into(
    contract: Contract, values: list[Any], targets: Sequence[torch.Tensor | None]
) -> Sequence[torch.Tensor]:
    """The results. Each is its target, or a new tensor where that is None."""
    out = targets[0] if len(targets) == 1 else tuple(targets)
    if (direct := _eager.operator(contract.key).call(*values, out)) is not NotImplemented:
        return autograd.listed(direct)
    given = [target for target in targets if target is not None]
    fake.validate(contract, values, given if len(given) == len(targets) else ())
    aliasing.check(contract, values, targets)
    # The backward pass may need an input as it was before the write.
    if (wiring := wiring_of(contract)) and torch.is_grad_enabled():
        values = [
            v.clone() if p.name in wiring.saved and any(v is target for target in given) else v
            for p, v in zip(contract.params, values, strict=True)
        ]
    args, kwargs = schema.for_dispatcher(contract, values)
    results = autograd.listed(schema.packet(contract).default(*args, **kwargs))
    return [r if to is None else to.copy_(r) for to, r in zip(targets, results, strict=True)]


def _as_returned(results: Sequence[torch.Tensor]) -> Any:
    return tuple(results) if len(results) > 1 else next(iter(results), None)


def _define_composite(library: torch.library.Library, text: str, body: Callable[..., Any]) -> None:
    library.define(text)
    name = text.partition("(")[0]
    # torch.func.functionalize does not look into a composite by itself.
    for key in ("CompositeImplicitAutograd", "Functionalize"):
        library.impl(name, body, key)


def _define_functional(library: torch.library.Library, contract: Contract) -> None:
    name, operator = schema.kernel_name(contract), _eager.operator(contract.key)
    at = contract.params.index(contract.seed) if contract.seed else None

    def compute(*args: Any, **kwargs: Any) -> Any:
        results = operator.compute(*schema.in_order(contract, args, kwargs), None)
        return _eager.cut_to_count(contract.key, results) if contract.counted else results

    def compute_fake(*args: Any, **kwargs: Any) -> Any:
        return fake.results(contract, schema.in_order(contract, args, kwargs))

    def with_seed(*args: Any, **kwargs: Any) -> Any:
        assert at is not None
        values = schema.in_order(contract, args, kwargs)
        if values[at] is None:
            values[at] = hooks.seed_tensor(values[0])
        else:
            values[at] = torch.full((), values[at], dtype=torch.int64, device="cpu")
        positional, keywords = schema.for_dispatcher(contract, values)
        return schema.kernel_overload(contract)(*positional, **keywords)

    tags = [torch.Tag.pt2_compliant_tag] + [torch.Tag.dynamic_output_shape] * bool(contract.counted)
    if contract.seed:
        library.define(schema.seeded(contract, contract.seed.name), tags=tags)
        library.define(schema.functional(contract), tags=[*tags, torch.Tag.nondeterministic_seeded])
        library.impl(contract.functional_name, with_seed, "CompositeImplicitAutograd")
    else:
        library.define(schema.functional(contract), tags=tags)
    library.impl(name, compute, "CompositeExplicitAutograd")
    library.impl(name, autograd.kernel(contract), "Autograd", with_keyset=True)
    torch.library.register_fake(f"{contract.namespace}::{name}", compute_fake, lib=library)


def define(contract: Contract) -> None:
    library = _library(contract.namespace)
    names = [param.name for param in contract.params]

    def compute_out(*args: Any, **kwargs: Any) -> Any:
        targets = [kwargs[result.name] for result in contract.results]
        return _as_returned(_write_into(contract, schema.in_order(contract, args, kwargs), targets))

    def compute_in_place(*args: Any, **kwargs: Any) -> Any:
        values = schema.in_order(contract, args, kwargs)
        targets = [values[names.index(to)] if to else None for to in contract.destinations]
        pairs = zip(contract.results, _write_into(contract, values, targets), strict=True)
        return _as_returned([tensor for result, tensor in pairs if result.is_returned])

    _define_functional(library, contract)
    if not contract.counted:
        _define_composite(library, schema.with_out(contract), compute_out)
    if contract.writing_name:
        _define_composite(library, schema.writing(contract), compute_in_place)
    autocast.register(library, contract)

    if contract.kind == "image":
        _lists.lengths_of(contract.key)
    routing.NAMES[contract.key] = (
        contract.namespace,
        contract.functional_name,
        contract.writing_name or "",
    )
    routing.SIGNATURES[contract.key] = (
        [(k, param.name) for k, param in enumerate(contract.params) if param.is_tensor],
        [param.name for param in contract.params if param.keyword_only],
        [result.name for result in contract.results],
    )
    routing.LISTS[contract.key] = [
        (k, param.repeats)
        for k, param in enumerate(contract.params)
        if param.repeats or param.columns
    ]
