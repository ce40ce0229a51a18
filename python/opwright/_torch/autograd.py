"""Gradients: through the contract's backward operator, or else an error. Never a silent zero."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from opwright._torch import compat
from opwright._torch.schema import for_dispatcher, in_order, kernel_overload
from opwright.contract import Contract
from opwright.contract.backward import LENGTH, Wiring
from opwright.registry import wiring_of


def define_refusal(library: torch.library.Library) -> None:
    """An operator that raises when it runs, not when it is traced.

    torch.compile traces the backward pass ahead of time, even if nobody will ask for it.
    """

    def refuse(grad: torch.Tensor, shape: list[int], what: str) -> torch.Tensor:
        raise NotImplementedError(f"{what}. Detach that input, or call it under torch.no_grad().")

    library.define("_no_gradient(Tensor grad, SymInt[] shape, str what) -> Tensor")
    library.impl("_no_gradient", refuse, "CompositeExplicitAutograd")
    torch.library.register_fake(
        "opwright::_no_gradient", lambda grad, shape, what: grad.new_empty(shape), lib=library
    )


def listed(results: Any) -> Sequence[torch.Tensor]:
    return [results] if isinstance(results, torch.Tensor) else results


def _below_autograd(contract: Contract, keyset: Any, values: list[Any]) -> Any:
    args, kwargs = for_dispatcher(contract, values)
    with compat.below_autograd():
        overload = kernel_overload(contract)
        return overload.redispatch(keyset & compat.AFTER_AUTOGRAD, *args, **kwargs)


def _gradients(wiring: Wiring, ctx: Any, grads: Sequence[Any], needed: set[str]) -> dict[str, Any]:
    """By the forward input's name."""
    overload = kernel_overload(wiring.backward)
    if wiring.only_sums:
        (grad,) = grads
        return {
            name: grad if shape == grad.shape else overload(grad, grad.new_empty(()).expand(shape))
            for name, shape in ctx.shapes.items()
            if name in needed
        }
    known = ctx.attributes | dict(zip(ctx.saved_names, ctx.saved_tensors, strict=True))
    known.update(zip(wiring.grads, grads, strict=True))
    known.update((f"need_{name}", name in needed) for name in wiring.differentiated)
    args, kwargs = for_dispatcher(wiring.backward, in_order(wiring.backward, [], known))
    return dict(zip(wiring.differentiated, listed(overload(*args, **kwargs)), strict=True))


def _function(contract: Contract, wiring: Wiring | None) -> Any:
    names = [param.name for param in contract.params]

    def forward(ctx: Any, keyset: Any, *values: Any) -> Any:
        result = _below_autograd(contract, keyset, list(values))
        known = dict(zip(names, values, strict=True))
        ctx.shapes = {
            name: value.shape for name, value in known.items() if isinstance(value, torch.Tensor)
        }
        if wiring:
            known.update(zip(wiring.results, listed(result), strict=True))
            kept = {name: known[name] for name in wiring.saved}
            ctx.saved_names = [name for name in kept if isinstance(kept[name], torch.Tensor)]
            ctx.save_for_backward(*map(kept.pop, ctx.saved_names))
            ctx.attributes = kept
            if wiring.takes_length and contract.reduces_axis:
                kept[LENGTH] = values[0].shape[known[str(contract.axis)]] if values[0].ndim else 1
        if contract.expands:
            ctx.axis = known[str(contract.axis)] if result.ndim < values[0].ndim else None
        return result

    def backward(ctx: Any, *grads: torch.Tensor) -> tuple[Any, ...]:
        needed = set(itertools.compress(names, ctx.needs_input_grad[1:]))
        found = _gradients(wiring, ctx, grads, needed) if wiring else {}
        if contract.expands:
            rows = grads[0] if ctx.axis is None else grads[0].unsqueeze(ctx.axis)
            found[names[0]] = rows.expand(ctx.shapes[names[0]])
        for name in names:
            if name not in needed:
                found[name] = None
            elif name not in found:
                what = (
                    f"{contract.name}: there is no gradient for {name}, since the contract names "
                    "no backward operator for it"
                )
                found[name] = torch.ops.opwright._no_gradient(grads[0], ctx.shapes[name], what)
        return None, *(found[name] for name in names)

    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type(f"{contract.namespace}_{contract.name}", (torch.autograd.Function,), members)


def kernel(contract: Contract) -> Callable[..., Any]:
    function = _function(contract, wiring_of(contract))

    def dispatch(keyset: Any, *args: Any, **kwargs: Any) -> Any:
        values = in_order(contract, args, kwargs)
        tensors = [value for value in values if isinstance(value, torch.Tensor)]
        if compat.is_forward_mode() and any(
            forward_ad.unpack_dual(t).tangent is not None for t in tensors
        ):
            raise NotImplementedError(
                f"{contract.name}: forward-mode differentiation is not supported"
            )
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            if compat.is_transforming():
                raise NotImplementedError(
                    f"{contract.name}: torch.func cannot differentiate it; use torch.autograd"
                )
            return function.apply(keyset, *values)
        return _below_autograd(contract, keyset, values)

    return dispatch
