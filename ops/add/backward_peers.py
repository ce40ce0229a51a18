"""What add_backward is timed beside."""

import torch


def torch_eager(grad: torch.Tensor, operand: torch.Tensor) -> torch.Tensor:
    return grad.sum_to_size(operand.shape)
