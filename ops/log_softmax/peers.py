"""What log_softmax is timed beside."""

import torch


def torch_eager(x: torch.Tensor, dim: int) -> torch.Tensor:
    return torch.log_softmax(x, dim)
