"""The copy that gives a result torch's dtype and strides.

It is an operator of its own so that the graph tells it from the program's casts.
"""

from collections.abc import Sequence
from typing import Any

import torch

NAMESPACE = "opwright_ref"


def _allocate(x: torch.Tensor, dtype: torch.dtype, strides: Sequence[int]) -> torch.Tensor:
    return x.new_empty_strided(x.shape, strides, dtype=dtype)


@torch.library.custom_op(f"{NAMESPACE}::copy", mutates_args=())
def copied(x: torch.Tensor, dtype: torch.dtype, strides: Sequence[int]) -> torch.Tensor:
    return _allocate(x, dtype, strides).copy_(x)


def converted(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """A dense copy, with the dimensions in the same order in memory."""
    result: torch.Tensor = copied(x, dtype, torch.empty_like(x).stride())
    return result


def _remember(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    ctx.dtype = inputs[0].dtype


def _backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None, None]:
    return grad if grad.dtype == ctx.dtype else converted(grad, ctx.dtype), None, None


copied.register_fake(_allocate)
copied.register_autograd(_backward, setup_context=_remember)
