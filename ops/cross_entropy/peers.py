"""What cross_entropy is timed beside."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .shared import any_classes

if TYPE_CHECKING:
    import torch


def bench_data(
    rng: np.random.Generator, logits: torch.Tensor, target: torch.Tensor
) -> dict[str, np.ndarray]:
    return {"target": any_classes(rng, logits, target)}


def torch_eager(
    logits: torch.Tensor, target: torch.Tensor, ignore_index: int, reduction: str
) -> torch.Tensor:
    import torch

    return torch.nn.functional.cross_entropy(
        logits, target, ignore_index=ignore_index, reduction=reduction
    )
