"""What log_softmax_backward is timed beside."""

import torch

from opwright._torch.compat import log_softmax_backward


def torch_eager(grad: torch.Tensor, y: torch.Tensor, dim: int) -> torch.Tensor:
    return log_softmax_backward(grad, y, dim, y.dtype)
