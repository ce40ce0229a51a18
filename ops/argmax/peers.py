"""What argmax is timed beside."""

import torch


def torch_eager(x: torch.Tensor, dim: int, keepdim: bool) -> torch.Tensor:
    return x.argmax(dim, keepdim)
