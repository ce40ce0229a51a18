"""The oracle of log_softmax."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import below_peak


def reference(x: np.ndarray, dim: int) -> np.ndarray:
    shifted = below_peak(x, dim)
    total = np.exp(shifted).sum(axis=dim, keepdims=True, dtype=np.longdouble)
    return np.asarray(shifted - np.log(total), dtype=np.float64)


def magnitude() -> float:
    """The logarithm turns the relative error of the row's sum into an absolute one, as in torch."""
    return 1.0


def samples() -> Iterator[dict[str, Any]]:
    masked = [-np.inf] * 8192 + [0]
    yield {"x": masked, "expected": masked}
    half = np.log(0.5)
    yield {"x": [[-np.inf] * 2, [1e30, 1e30]], "expected": [[np.nan] * 2, [half, half]]}
    # Softmax itself is zero here.
    yield {"x": [0, -1000], "expected": [0, -1000]}
    yield {"x": [1] * 512, "dtype": "bfloat16", "expected": [9 * half] * 512}
