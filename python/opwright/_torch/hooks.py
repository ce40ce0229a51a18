"""What the binding needs of torch, to serve plain tensors without the dispatcher."""

import torch
from torch.autograd import forward_ad

from opwright._torch import compat
from opwright.contract.dtypes import DTYPES
from opwright.contract.resolve import Shape, memory_order

__all__ = ["forward_ad"]

tensor = torch.Tensor
parameter = torch.nn.Parameter
empty_like = torch.empty_like
dtypes = tuple(getattr(torch, name) for name in DTYPES)
is_grad_enabled = torch.is_grad_enabled
is_inference_mode_enabled = torch.is_inference_mode_enabled
increment_version = compat.increment_version
allocate_scratch = torch.cuda.caching_allocator_alloc
release_scratch = torch.cuda.caching_allocator_delete
forward_level = compat.FORWARD_LEVEL
# Each gives something true while every call must go through the dispatcher.
interceptors = (
    compat.count_dispatch_modes,
    compat.has_function_mode,
    compat.is_tracing,
    compat.is_autocasting,
    compat.is_transforming,  # under torch.func, even a plain tensor's result is a wrapper
)


def seed_tensor(like: object) -> torch.Tensor:
    """A new seed, from the CPU's generator."""
    if getattr(like, "is_cuda", False) and torch.cuda.is_current_stream_capturing():
        raise ValueError(
            "a CUDA graph would repeat one seed in every replay; pass a seed to allow that"
        )
    return torch.randint(2**63 - 1, (), device="cpu")


def draw_seed(like: object) -> int:
    return int(seed_tensor(like))


def allocate_ordered(
    like: torch.Tensor, shape: Shape, dtype: torch.dtype, model_shape: Shape, model_strides: Shape
) -> torch.Tensor:
    order = memory_order(model_shape, model_strides)
    return torch.empty_permuted(shape, order, dtype=dtype, device=like.device)
