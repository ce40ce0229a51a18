"""What dropout is timed beside."""

import torch


def torch_eager(x: torch.Tensor, p: float) -> torch.Tensor:
    return torch.nn.functional.dropout(x, p)
