"""What topk is timed beside."""

import torch


def torch_eager(x: torch.Tensor, k: int, dim: int) -> tuple[torch.Tensor, torch.Tensor]:
    values, indices = x.topk(k, dim)
    return values, indices
