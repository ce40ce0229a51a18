"""What matmul_backward is timed beside."""

import torch


def _gradient(like: torch.Tensor, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """It lies as `like` does, and is summed over the batches that `like` was broadcast to."""
    product = left @ right if like.is_contiguous() else (right.mT @ left.mT).mT
    return product.expand(torch.broadcast_shapes(product.shape, like.shape)).sum_to_size(like.shape)


def torch_eager(
    grad: torch.Tensor, a: torch.Tensor, b: torch.Tensor, need_a: bool, need_b: bool
) -> tuple[torch.Tensor | None, torch.Tensor | None]:
    """The two products that autograd computes."""
    if b.ndim == 1:
        b, grad = b[:, None], grad[..., None]
    if a.ndim == 1:
        a, grad = a[None], grad[..., None, :]
    return (
        _gradient(a, grad, b.mT) if need_a else None,
        _gradient(b, a.mT, grad) if need_b else None,
    )
