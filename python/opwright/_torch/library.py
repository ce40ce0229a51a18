"""Defines an operator in its namespace of torch.ops.

Only the functional form has a kernel. The `out` and in-place forms are composites of it and a copy,
which autograd and torch.compile see through; on plain tensors they write directly instead.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from opwright import _eager, _lists
from opwright._torch import autocast, autograd, fake, routing, schema
from opwright.contract import Contract
from opwright.contract.model import OWN_NAMESPACE
from opwright.registry import wiring_of


@functools.cache  # a library's definitions go when it is collected
def _library(namespace: str) -> torch.library.Library:
    return torch.library.Library(namespace, "FRAGMENT")


autograd.define_refusal(_library(OWN_NAMESPACE))


def _write_into(contract: Contract, values: list[Any], targets: Sequence[torch.Tensor]) -> Any:
    out = targets[0] if len(targets) == 1 else tuple(targets)
    if _eager.operator(contract.key).call(*values, out) is not NotImplemented:
        return out
    fake.validate(contract, values, targets)
    # The backward pass may need an input as it was before the write.
    if (wiring := wiring_of(contract)) and torch.is_grad_enabled():
        values = [
            v.clone() if p.name in wiring.saved and any(v is target for target in targets) else v
            for p, v in zip(contract.params, values, strict=True)
        ]
    args, kwargs = schema.for_dispatcher(contract, values)
    results = schema.packet(contract).default(*args, **kwargs)
    for target, result in zip(targets, [results] if len(targets) == 1 else results, strict=True):
        target.copy_(result)
    return out


def define(contract: Contract) -> None:
    name, operator = contract.name, _eager.operator(contract.key)
    library = _library(contract.namespace)

    def compute(*args: Any, **kwargs: Any) -> Any:
        return operator.compute(*schema.in_order(contract, args, kwargs), None)

    def compute_fake(*args: Any, **kwargs: Any) -> Any:
        return fake.results(contract, schema.in_order(contract, args, kwargs))

    def compute_out(*args: Any, **kwargs: Any) -> Any:
        targets = [kwargs[result.name] for result in contract.results]
        return _write_into(contract, schema.in_order(contract, args, kwargs), targets)

    def compute_in_place(*args: Any, **kwargs: Any) -> Any:
        return _write_into(contract, schema.in_order(contract, args, kwargs), args[:1])

    library.define(schema.functional(contract), tags=[torch.Tag.pt2_compliant_tag])
    library.impl(name, compute, "CompositeExplicitAutograd")
    library.impl(name, autograd.kernel(contract), "Autograd", with_keyset=True)
    torch.library.register_fake(f"{contract.namespace}::{name}", compute_fake, lib=library)
    library.define(schema.with_out(contract))
    if contract.inplace:
        library.define(schema.in_place(contract))
    # torch.func.functionalize does not look into a composite by itself.
    for key in ("CompositeImplicitAutograd", "Functionalize"):
        library.impl(f"{name}.out", compute_out, key)
        if contract.inplace:
            library.impl(f"{name}_", compute_in_place, key)
    autocast.register(library, contract)

    if contract.kind == "image":
        _lists.lengths_of(contract.key)
    routing.NAMES[contract.key] = (contract.namespace, name)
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
