"""The copy that gives a result torch's dtype and strides.

It is an operator of its own so that the graph tells it from the program's casts.
"""

from collections.abc import Sequence
from typing import Any

import torch

from opwright._torch.fake import typical

NAMESPACE = "opwright_ref"


def _allocate(x: torch.Tensor, dtype: torch.dtype, order: Sequence[int]) -> torch.Tensor:
    return torch.empty_permuted(x.shape, list(order), dtype=dtype, device=x.device)


@torch.library.custom_op(f"{NAMESPACE}::copy", mutates_args=())
def _copy(x: torch.Tensor, dtype: torch.dtype, order: Sequence[int]) -> torch.Tensor:
    return _allocate(x, dtype, order).copy_(x)


def copied(x: torch.Tensor, dtype: torch.dtype, like: torch.Tensor | None = None) -> torch.Tensor:
    """A dense copy that lies in memory as `like` does, or else as `x`."""
    model = x if like is None else like
    sizes, strides = typical(model.shape), typical(model.stride())
    # Unlike memory_order, this places dimensions of size 1 too: a program can read their strides.
    order = sorted(range(x.ndim), key=lambda d: (-strides[d], sizes[d] == 1))
    result: torch.Tensor = _copy(x, dtype, order)
    return result


def _remember(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    ctx.dtype = inputs[0].dtype


def _backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None, None]:
    return grad if grad.dtype == ctx.dtype else copied(grad, ctx.dtype), None, None


_copy.register_fake(_allocate)
_copy.register_autograd(_backward, setup_context=_remember)
