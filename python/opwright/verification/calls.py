"""One call of the candidate or the reference, and all that it gives."""

import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opwright.testing.numerics import quantise
from opwright.verification import arrays

GRADIENT = "the gradient of "


@dataclass(frozen=True)
class Result:
    dtype: str  # empty for a Python number
    values: np.ndarray
    live: Any = None

    @staticmethod
    def of(x: Any) -> "Result":
        if arrays.is_tensor(x) and x.is_complex():
            x = sys.modules["torch"].view_as_real(x.resolve_conj())
        elif not arrays.is_tensor(x) and np.iscomplexobj(x):
            x = np.stack([np.real(x), np.imag(x)], -1)
        if arrays.is_array(x):
            return Result(arrays.dtype_of(x), arrays.values_of(x), x)
        if isinstance(x, np.generic):
            return Result(str(x.dtype), arrays.values_of(np.asarray(x)))
        return Result("", np.asarray(x))


def _is_result(x: Any) -> bool:
    return arrays.is_tensor(x) or isinstance(x, np.ndarray | np.number | np.bool_ | int | float)


def results_of(returned: Any) -> dict[str, Result]:
    """By name. What is no array or number is left out."""
    found = list(filter(_is_result, arrays.leaves_of(returned)))
    names = [f"result {k}" for k in range(len(found))] if len(found) > 1 else ["the result"]
    return dict(zip(names, map(Result.of, found), strict=False))


def gradients(
    returned: Any, given: dict[str, Any], dtypes: Sequence[str], is_strided: bool
) -> dict[str, Result]:
    """For seeded gradients of the results, rounded to `dtypes`. One that is missing is zeros."""
    torch, rng = sys.modules["torch"], np.random.default_rng(0)
    results, weights = [], []
    for x, dtype in zip(filter(_is_result, arrays.leaves_of(returned)), dtypes, strict=False):
        if arrays.is_tensor(x) and x.is_floating_point():
            weight = torch.tensor(quantise(rng.standard_normal(tuple(x.shape)), dtype)).to(x)
            if x.requires_grad:
                results.append(x)
                weights.append(torch.stack([weight, -weight], -1)[..., 0] if is_strided else weight)
    inputs = list(given.values())
    if results:
        found = torch.autograd.grad(results, inputs, weights, materialize_grads=True)
    else:
        found = list(map(torch.zeros_like, inputs))
    return {GRADIENT + name: Result.of(x) for name, x in zip(given, found, strict=True)}


def invoke(
    function: Callable[..., Any],
    example: Any,
    leaves: Sequence[Any],
    writes: Collection[int],
    seed: int | None,
) -> Any:
    """Autograd is on only if an argument asks for it."""
    torch = sys.modules.get("torch")
    if seed is not None:
        np.random.seed(seed)
    if not torch:
        return function(*arrays.rebuilt(example, iter(leaves)))
    if seed is not None:
        torch.manual_seed(seed)
    needs = [arrays.is_tensor(x) and x.requires_grad for x in leaves]
    with torch.set_grad_enabled(any(needs)):
        # Autograd lets nobody write to a leaf.
        own = (x.clone() if needs[k] and k in writes else x for k, x in enumerate(leaves))
        return function(*arrays.rebuilt(example, own))
