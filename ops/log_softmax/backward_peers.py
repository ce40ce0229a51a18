"""What log_softmax_backward is timed beside."""

import torch


def torch_eager(grad: torch.Tensor, y: torch.Tensor, dim: int) -> torch.Tensor:
    return torch._log_softmax_backward_data(grad, y, dim, y.dtype)
