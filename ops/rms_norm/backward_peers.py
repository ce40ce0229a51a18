"""What rms_norm_backward is timed beside."""

import torch


def torch_eager(
    grad: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, eps: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """The closed form, which is less work than autograd's replay of the forward steps."""
    wide = torch.promote_types(x.dtype, torch.float32)
    scale = torch.rsqrt(x.to(wide).square().mean(-1, keepdim=True) + eps)
    unit = x * scale
    shares = grad * unit
    grad_x = (grad * weight.to(wide) - unit * (shares * weight).mean(-1, keepdim=True)) * scale
    return grad_x.to(x.dtype), shares.flatten(0, -2).sum(0).to(x.dtype)
