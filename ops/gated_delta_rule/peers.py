"""What gated_delta_rule is timed beside: the torch code of transformers' Qwen3-Next."""

import torch
from transformers.models.qwen3_next import modeling_qwen3_next as qwen


def torch_eager(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    g: torch.Tensor,
    beta: torch.Tensor,
    state: torch.Tensor | None,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """The model takes the recurrence for one token, and the chunks for more."""
    is_step = q.shape[1] == 1
    rule = qwen.torch_recurrent_gated_delta_rule if is_step else qwen.torch_chunk_gated_delta_rule
    return rule(q, k, v, g, beta, initial_state=state, output_final_state=True)


def bench_data(k: torch.Tensor, g: torch.Tensor, beta: torch.Tensor) -> dict[str, torch.Tensor]:
    """Keys of unit length, and gates in their ranges."""
    return {
        "k": torch.nn.functional.normalize(k, dim=-1),
        "g": -g.abs() / 4,
        "beta": beta.sigmoid(),
    }
