"""What fused_add_rms_norm is timed beside.

It returns new tensors: in place, eager needs one more copy, and Inductor 2.13 fails to compile.
"""

import torch


def torch_eager(
    x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, eps: float
) -> tuple[torch.Tensor, torch.Tensor]:
    total = residual + x
    return torch.nn.functional.rms_norm(total, weight.shape, weight, eps), total
