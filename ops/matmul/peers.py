"""What matmul is timed beside."""

import torch


def torch_eager(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return torch.matmul(a, b)
