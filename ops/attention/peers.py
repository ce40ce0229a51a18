"""What attention is timed beside."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import torch


def torch_eager(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    causal: bool,
    scale: float | None,
    mask: torch.Tensor | None,
) -> torch.Tensor:
    import torch

    grouped = q.shape[-3] != k.shape[-3]
    return torch.nn.functional.scaled_dot_product_attention(
        q, k, v, mask, is_causal=causal, scale=scale, enable_gqa=grouped
    )


def bench_data(mask: torch.Tensor | None) -> dict[str, np.ndarray]:
    """A batch whose sequences are padded by up to a quarter."""
    if mask is None:
        return {}
    batch, *_, keys = mask.shape
    lengths = np.linspace(keys, 0.75 * keys, batch).reshape(-1, 1, 1, 1)
    return {"mask": np.where(np.arange(keys) < lengths, np.zeros(mask.shape), -np.inf)}
