"""What rms_norm is timed beside."""

import torch


def torch_eager(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.rms_norm(x, x.shape[-1:], 1 + weight, 1e-6)
