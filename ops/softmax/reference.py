"""The oracle of softmax."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import below_peak


def reference(x: np.ndarray, dim: int) -> np.ndarray:
    weights = np.exp(below_peak(x, dim))
    # NumPy adds up a strided axis in order, which loses more in float64 than the kernel may.
    total = weights.sum(axis=dim, keepdims=True, dtype=np.longdouble)
    return weights / total.astype(np.float64)


def magnitude(x: np.ndarray, dim: int) -> np.ndarray:
    """The difference from the peak is rounded, and exp turns that error into a relative one."""
    return reference(x, dim) * np.clip(-below_peak(x, dim), 1, 1000)


def samples() -> Iterator[dict[str, Any]]:
    yield {"x": [-np.inf] * 8192 + [0], "expected": [0] * 8192 + [1]}
    yield {"x": [[-np.inf] * 3, [0, 0, -np.inf]], "expected": [[np.nan] * 3, [0.5, 0.5, 0]]}
    yield {"x": [1] * 512, "dtype": "bfloat16", "expected": [1 / 512] * 512}
    yield {"x": [[3e38, -3e38, 3e38], [-3e38] * 3], "expected": [[0.5, 0, 0.5], [1 / 3] * 3]}
    yield {"x": np.linspace(-110, 0, 221)}
    yield {"x": np.linspace(-750, 0, 301), "dtype": "float64"}
