"""What the binding needs of torch, to serve plain tensors without the dispatcher."""

import torch
from torch.autograd import forward_ad

from opwright.contract.dtypes import DTYPES
from opwright.contract.resolve import Shape, memory_order

__all__ = ["forward_ad"]

tensor = torch.Tensor
parameter = torch.nn.Parameter
empty_like = torch.empty_like
dtypes = tuple(getattr(torch, name) for name in DTYPES)
is_grad_enabled = torch.is_grad_enabled
is_inference_mode_enabled = torch.is_inference_mode_enabled
increment_version = torch._C._increment_version
# Each gives something true while every call must go through the dispatcher.
interceptors = (
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,
    torch._C._is_tracing,
    torch._C._is_any_autocast_enabled,
)


def allocate_ordered(
    like: torch.Tensor, shape: Shape, dtype: torch.dtype, model_shape: Shape, model_strides: Shape
) -> torch.Tensor:
    order = memory_order(model_shape, model_strides)
    return torch.empty_permuted(shape, order, dtype=dtype, device=like.device)
