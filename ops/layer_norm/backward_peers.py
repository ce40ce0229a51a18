"""What layer_norm_backward is timed beside."""

import torch


def torch_saved(
    x: torch.Tensor, weight: torch.Tensor | None, eps: float
) -> dict[str, torch.Tensor]:
    """Autograd saves each row's mean and scale, so torch is not charged for them."""
    weight = x.new_ones(x.shape[-1]) if weight is None else weight
    _, mean, scale = torch.native_layer_norm(x, weight.shape, weight, None, eps)
    return {"weight": weight, "mean": mean, "scale": scale}


def torch_eager(
    grad: torch.Tensor,
    x: torch.Tensor,
    weight: torch.Tensor,
    mean: torch.Tensor,
    scale: torch.Tensor,
) -> tuple[torch.Tensor, ...]:
    backward = torch.ops.aten.native_layer_norm_backward
    return tuple(backward(grad, x, weight.shape, mean, scale, weight, weight, [True] * 3))
