"""What cross_entropy is timed beside."""

import numpy as np
import torch

from .shared import any_classes


def bench_data(
    rng: np.random.Generator, logits: torch.Tensor, target: torch.Tensor
) -> dict[str, np.ndarray]:
    return {"target": any_classes(rng, logits, target)}


def torch_eager(
    logits: torch.Tensor, target: torch.Tensor, ignore_index: int, reduction: str
) -> torch.Tensor:
    return torch.nn.functional.cross_entropy(
        logits, target, ignore_index=ignore_index, reduction=reduction
    )
