"""What gated_delta_rule is timed beside: the torch code of transformers' Qwen3-Next."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


def torch_eager(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    g: torch.Tensor,
    beta: torch.Tensor,
    state: torch.Tensor | None,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """The model takes the recurrence for one token, and the chunks for more."""
    from transformers.models.qwen3_next import modeling_qwen3_next as qwen

    is_step = q.shape[1] == 1
    rule = qwen.torch_recurrent_gated_delta_rule if is_step else qwen.torch_chunk_gated_delta_rule
    return rule(q, k, v, g, beta, initial_state=state, output_final_state=True)


def bench_data(k: torch.Tensor, g: torch.Tensor, beta: torch.Tensor) -> dict[str, torch.Tensor]:
    """Keys of unit length, and gates in their ranges. Without torch, these are NumPy arrays."""
    return {
        "k": k / (k * k).sum(-1)[..., None] ** 0.5,
        "g": -abs(g) / 4,
        "beta": 1 / (1 + math.e**-beta),
    }
