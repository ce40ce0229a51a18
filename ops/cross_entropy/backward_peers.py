"""What cross_entropy_backward is timed beside."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .shared import any_targets

if TYPE_CHECKING:
    import torch

bench_data = any_targets


def torch_eager(
    grad: torch.Tensor,
    logits: torch.Tensor,
    target: torch.Tensor,
    ignore_index: int,
    reduction: str,
) -> torch.Tensor:
    """Autograd saves the log-probabilities and the count, so torch is not charged for them. The
    logits stand in for the first, and take the same time."""
    import torch

    if logits.ndim > 2:
        raise NotImplementedError("torch has another backward function for each rank")
    aten, code = torch.ops.aten, ("none", "mean", "sum").index(reduction)
    counted = logits.new_full((), target.numel())
    slopes = aten.nll_loss_backward(grad, logits, target, None, code, ignore_index, counted)
    result: torch.Tensor = aten._log_softmax_backward_data(slopes, logits, -1, logits.dtype)
    return result
