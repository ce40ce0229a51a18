"""What cross_entropy_backward is timed beside."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .shared import any_targets

if TYPE_CHECKING:
    import torch

bench_data = any_targets


def torch_saved(
    logits: torch.Tensor, target: torch.Tensor, ignore_index: int
) -> dict[str, torch.Tensor]:
    """Autograd saves the log-probabilities and the count, so torch is not charged for them."""
    return {
        "logarithms": logits.log_softmax(int(logits.ndim > 1)),
        "counted": (target != ignore_index).sum().to(logits.dtype),
    }


def torch_eager(
    grad: torch.Tensor,
    logarithms: torch.Tensor,
    target: torch.Tensor,
    counted: torch.Tensor,
    ignore_index: int,
    reduction: str,
) -> torch.Tensor:
    """What autograd calls. Beyond two dimensions, it takes the positions as an image."""
    import torch

    aten, code = torch.ops.aten, ("none", "mean", "sum").index(reduction)
    backward, saved = aten.nll_loss_backward, logarithms
    if logarithms.ndim > 2:
        backward, saved = aten.nll_loss2d_backward, logarithms.flatten(2)[..., None]
        target = target.flatten(1)[..., None]
        grad = grad.reshape(target.shape) if reduction == "none" else grad
    slopes = backward(grad, saved, target, None, code, ignore_index, counted)
    result: torch.Tensor = aten._log_softmax_backward_data(
        slopes.view_as(logarithms), logarithms, int(logarithms.ndim > 1), logarithms.dtype
    )
    return result
