"""What attention_backward is timed beside: torch's fused backward, given what its forward saves."""

from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel


def _recorded(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    causal: bool,
    scale: float | None,
    mask: torch.Tensor | None,
) -> tuple[torch.Tensor, ...]:
    """A forward pass under autograd, and its inputs. cuDNN's kernel is left out."""
    inputs = q, k, v = tuple(each.detach().requires_grad_() for each in (q, k, v))
    # Flash attention takes only half types and no mask, and the efficient kernel no shared heads.
    if q.is_cuda and (q.dtype.itemsize > 2 or mask is not None) and q.shape[-3] != k.shape[-3]:
        k, v = (each.repeat_interleave(q.shape[-3] // k.shape[-3], -3) for each in (k, v))
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        y = torch.nn.functional.scaled_dot_product_attention(
            q, k, v, mask, is_causal=causal, scale=scale, enable_gqa=True
        )
    return y, *inputs


def torch_saved(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    causal: bool,
    scale: float | None,
    mask: torch.Tensor | None,
) -> dict[str, Any]:
    """The CPU's fused functions take only a batch whose heads are all of one size."""
    if not q.is_cpu or q.ndim != 4 or q.shape[-1] != v.shape[-1] or not (q.numel() and k.numel()):
        return {"saved": _recorded(q, k, v, causal, scale, mask), "is_recorded": True}
    if mask is not None:
        added = torch.where(mask, 0, -torch.inf) if mask.dtype == torch.bool else mask
        mask = added.to(q.dtype)[(None,) * (4 - mask.ndim)]
    forward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    saved = forward(q, k, v, is_causal=causal, attn_mask=mask, scale=scale)
    return {"saved": saved, "is_recorded": False, "mask": mask}


def torch_eager(
    grad: torch.Tensor,
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    saved: tuple[torch.Tensor, ...],
    is_recorded: bool,
    causal: bool,
    scale: float | None,
    mask: torch.Tensor | None,
) -> tuple[torch.Tensor, ...]:
    if is_recorded:
        return torch.autograd.grad(saved[0], saved[1:], grad, retain_graph=True)
    backward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward
    return tuple(backward(grad, q, k, v, *saved, 0.0, causal, attn_mask=mask, scale=scale))
