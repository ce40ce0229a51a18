"""What cross_entropy is timed beside."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .shared import any_targets

if TYPE_CHECKING:
    import torch

bench_data = any_targets


def torch_eager(
    logits: torch.Tensor, target: torch.Tensor, ignore_index: int, reduction: str
) -> torch.Tensor:
    import torch

    return torch.nn.functional.cross_entropy(
        logits, target, ignore_index=ignore_index, reduction=reduction
    )
