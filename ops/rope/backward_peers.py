"""What rope_backward is timed beside."""

import torch


def _rotate_half(x: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, dim=-1)
    return torch.cat((-second, first), dim=-1)


def torch_eager(
    grad: torch.Tensor,
    x: torch.Tensor,
    cos: torch.Tensor,
    sin: torch.Tensor,
    need_cos: bool,
    need_sin: bool,
) -> list[torch.Tensor]:
    """The closed form, which is less work than autograd's replay of the forward steps."""
    if cos.ndim == 3:
        cos, sin = cos[:, None], sin[:, None]
    grads = [grad * cos - _rotate_half(grad * sin)]
    if need_cos:
        grads.append((grad * x).sum_to_size(cos.shape))
    if need_sin:
        grads.append((grad * _rotate_half(x)).sum_to_size(sin.shape))
    return grads
