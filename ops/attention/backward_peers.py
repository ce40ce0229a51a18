"""What attention_backward is timed beside: torch's fused backward, given what its forward saves."""

from typing import Any

import torch


def torch_saved(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    causal: bool,
    scale: float | None,
    mask: torch.Tensor | None,
) -> dict[str, Any]:
    """The fused functions take only a batch whose heads are all of one size."""
    if q.ndim != 4 or q.shape[-1] != v.shape[-1] or not (q.numel() and k.numel()):
        return {"saved": None}
    if mask is not None:
        added = torch.where(mask, 0, -torch.inf) if mask.dtype == torch.bool else mask
        mask = added.to(q.dtype)[(None,) * (4 - mask.ndim)]
    forward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    return {"saved": forward(q, k, v, is_causal=causal, attn_mask=mask, scale=scale), "mask": mask}


def torch_eager(
    grad: torch.Tensor,
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    saved: tuple[torch.Tensor, torch.Tensor] | None,
    causal: bool,
    scale: float | None,
    mask: torch.Tensor | None,
) -> tuple[torch.Tensor, ...]:
    if saved:
        backward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward
        return tuple(backward(grad, q, k, v, *saved, 0.0, causal, attn_mask=mask, scale=scale))
    q, k, v = (each.detach().requires_grad_() for each in (q, k, v))
    y = torch.nn.functional.scaled_dot_product_attention(
        q, k, v, mask, is_causal=causal, scale=scale, enable_gqa=True
    )
    return torch.autograd.grad(y, (q, k, v), grad)
