"""What fused_add_rms_norm is timed beside. Both write in place."""

import torch


def torch_eager(
    x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, eps: float
) -> tuple[torch.Tensor, torch.Tensor]:
    residual += x
    return x.copy_(torch.nn.functional.rms_norm(residual, weight.shape, weight, eps)), residual
