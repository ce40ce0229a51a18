"""What attention_backward is timed beside: torch's fused backward, given what its forward saves."""

import torch


def torch_saved(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool, scale: float | None
) -> dict[str, torch.Tensor]:
    y, log_totals = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
        q, k, v, is_causal=causal, scale=scale
    )
    return {"y": y, "log_totals": log_totals}


def torch_eager(
    grad: torch.Tensor,
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    y: torch.Tensor,
    log_totals: torch.Tensor,
    causal: bool,
    scale: float | None,
) -> tuple[torch.Tensor, ...]:
    return tuple(
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward(
            grad, q, k, v, y, log_totals, 0.0, causal, scale=scale
        )
    )
