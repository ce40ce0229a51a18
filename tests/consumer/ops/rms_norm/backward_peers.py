"""What rms_norm_backward is timed beside."""

import torch


def torch_eager(grad: torch.Tensor, x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    scale = torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)
    given, unit = grad * (1 + weight), x * scale
    return (given - unit * (given * unit).mean(-1, keepdim=True)) * scale
