"""The oracle of softmax_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(grad: np.ndarray, y: np.ndarray, dim: int) -> np.ndarray:
    weighted_mean = (grad * y).sum(axis=dim, keepdims=True, dtype=np.longdouble)
    return (grad - weighted_mean.astype(np.float64)) * y


def magnitude(grad: np.ndarray, y: np.ndarray, dim: int, smallest_normal: float) -> np.ndarray:
    """The terms cancel, so errors are measured against the sum of their sizes. A denormal term is
    no more precise than the smallest normal one."""
    terms = np.maximum(np.abs(grad * y), smallest_normal)
    return (np.abs(grad) + terms.sum(axis=dim, keepdims=True)) * np.abs(y)


def samples() -> Iterator[dict[str, Any]]:
    yield {"grad": [4, 0, 8], "y": [0.25, 0.75, 0], "expected": [0.75, -0.75, 0]}
    # A row's sum is constant, so it has no gradient. bfloat16 cannot add up this many terms.
    yield {"grad": [3] * 512, "y": [1 / 512] * 512, "dtype": "bfloat16", "expected": [0] * 512}
