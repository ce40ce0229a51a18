"""What the binding needs of torch, to serve plain tensors without the dispatcher."""

import torch
from torch.autograd import forward_ad

from opwright.contract.dtypes import DTYPES

__all__ = ["forward_ad"]

tensor = torch.Tensor
parameter = torch.nn.Parameter
empty_like = torch.empty_like
dtypes = tuple(getattr(torch, name) for name in DTYPES)
is_grad_enabled = torch.is_grad_enabled
increment_version = torch._C._increment_version
# Each gives something true while every call must go through the dispatcher.
interceptors = (
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,
    torch._C._is_tracing,
)
