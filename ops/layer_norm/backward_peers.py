"""What layer_norm_backward is timed beside."""

import torch


def torch_eager(
    grad: torch.Tensor, x: torch.Tensor, weight: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    """Autograd saves each row's mean and scale, so torch is not charged for them. Any values take
    the same time."""
    saved = x.new_ones((*x.shape[:-1], 1))
    backward = torch.ops.aten.native_layer_norm_backward
    return tuple(backward(grad, x, weight.shape, saved, saved, weight, weight, [True] * 3))
