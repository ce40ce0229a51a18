"""What fused_add_rms_norm_backward is timed beside."""

import torch


def torch_eager(
    grad_new_x: torch.Tensor,
    grad_new_residual: torch.Tensor,
    new_residual: torch.Tensor,
    weight: torch.Tensor,
    eps: float,
) -> tuple[torch.Tensor, ...]:
    total = new_residual.to(torch.promote_types(weight.dtype, torch.float32))
    scale = torch.rsqrt(total.square().mean(-1, keepdim=True) + eps)
    shares = grad_new_x * (total * scale)
    through = grad_new_x * weight.to(total) - total * scale * (shares * weight).mean(
        -1, keepdim=True
    )
    both = (through * scale + grad_new_residual).to(weight.dtype)
    return both, both.clone(), shares.sum_to_size(weight.shape).to(weight.dtype)
