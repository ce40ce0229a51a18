"""What gelu is timed beside."""

import torch


def torch_eager(x: torch.Tensor, approximate: str) -> torch.Tensor:
    return torch.nn.functional.gelu(x, approximate=approximate)
