"""What gelu_backward is timed beside."""

import torch


def torch_eager(grad: torch.Tensor, x: torch.Tensor, approximate: str) -> torch.Tensor:
    result: torch.Tensor = torch.ops.aten.gelu_backward(grad, x, approximate=approximate)
    return result
