"""The oracle of log_softmax_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(grad: np.ndarray, y: np.ndarray, dim: int) -> np.ndarray:
    total = grad.sum(axis=dim, keepdims=True, dtype=np.longdouble)
    return grad - np.exp(y) * total.astype(np.float64)


def magnitude(grad: np.ndarray, y: np.ndarray, dim: int, smallest_normal: float) -> np.ndarray:
    """The terms cancel, so errors are measured against the sum of their sizes. A denormal
    probability is no more precise than the smallest normal one."""
    total = np.abs(grad).sum(axis=dim, keepdims=True)
    return np.abs(grad) + np.maximum(np.exp(y), smallest_normal) * total


def arguments(y: np.ndarray) -> dict[str, Any]:
    """The logarithm of a probability is never positive."""
    return {"y": -np.abs(y)}


def samples() -> Iterator[dict[str, Any]]:
    yield {"grad": [1, 2], "y": [0, -np.inf], "expected": [-2, 2]}
    # bfloat16 cannot add up this many terms.
    y, expected = [0] + [-np.inf] * 512, [-512] + [1] * 512
    yield {"grad": [1] * 513, "y": y, "dtype": "bfloat16", "expected": expected}
