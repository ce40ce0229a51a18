"""The operators on lists of tensors that optimizers use. Each element is lowered by itself."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from opwright.frontend.lowerings.registry import decomposition

aten = torch.ops.aten
_SAME_NAME = """
    abs acos add asin atan ceil clamp_max clamp_min clone copy cos cosh div erf erfc
    exp expm1 floor frac lerp lgamma log log10 log1p log2 max mul neg pow reciprocal round rsqrt
    sigmoid sign sin sinh sqrt sub tan tanh trunc zero
"""


def _with_factor(op: Any) -> Callable[..., Tensor]:
    return lambda x, a, b, value=1: op(x, a, b, value=value)


def _norm(x: Tensor, order: float = 2, dtype: torch.dtype | None = None) -> Tensor:
    return torch.linalg.vector_norm(x, order, dtype=dtype)


_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(aten, name) for name in _SAME_NAME.split()},
    "addcdiv": _with_factor(aten.addcdiv),
    "addcmul": _with_factor(aten.addcmul),
    "maximum": aten.clamp_min,
    "minimum": aten.clamp_max,
    "norm": _norm,
}


def _for_each(function: Callable[..., Tensor]) -> Callable[..., list[Tensor]]:
    def body(*args: Any, **keywords: Any) -> list[Tensor]:
        count = next(len(arg) for arg in args if isinstance(arg, list | tuple))
        columns = [arg if isinstance(arg, list | tuple) else [arg] * count for arg in args]
        return [function(*row, **keywords) for row in zip(*columns, strict=True)]

    return body


def _with_factors(combine: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., list[Tensor]]:
    """The overload whose factors are the elements of one tensor."""
    return lambda xs, firsts, seconds, factors: [
        x + combine(factors[k] * a, b)
        for k, (x, a, b) in enumerate(zip(xs, firsts, seconds, strict=True))
    ]


for _name, _function in _FUNCTIONS.items():
    decomposition(f"_foreach_{_name}")(_for_each(_function))
decomposition("_foreach_addcmul.Tensor")(_with_factors(torch.mul))
decomposition("_foreach_addcdiv.Tensor")(_with_factors(torch.div))
