"""What matmul_backward is timed beside."""

import torch


def _laid_as(like: torch.Tensor, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    return left @ right if like.is_contiguous() else (right.mT @ left.mT).mT


def torch_eager(
    grad: torch.Tensor, a: torch.Tensor, b: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The two products that autograd computes, for operands that are not broadcast."""
    return _laid_as(a, grad, b.mT), _laid_as(b, a.mT, grad)
