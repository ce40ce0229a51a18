"""The oracle of rms_norm."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import extreme_rows, root_mean_square


def reference(x: np.ndarray, weight: np.ndarray, eps: float) -> np.ndarray:
    return np.asarray(x * (weight / root_mean_square(x, eps)), np.float64)


def magnitude(weight: np.ndarray, smallest_normal: float) -> np.ndarray:
    """A normalised value that is denormal is no more precise than the smallest normal one."""
    return np.abs(weight) * smallest_normal


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    return {"eps": float(rng.choice([1e-6, 1e-5, 0.25]))}


def samples() -> Iterator[dict[str, Any]]:
    by_columns = np.array([[3, 6], [4, -8]], dtype=np.float32).T
    expected = np.array([[3, 4], [3, -4]]) / np.sqrt(12.5)
    yield {"x": by_columns, "weight": [1, 1], "eps": 0.0, "expected": expected}
    # The squares overflow float16, and their sum is beyond what bfloat16 can count to.
    yield {"x": [300] * 8, "weight": [1] * 8, "dtype": "float16", "expected": [1] * 8}
    yield {
        "x": [1] * 512,
        "weight": [1] * 512,
        "eps": 0.0,
        "dtype": "bfloat16",
        "expected": [1] * 512,
    }
    yield {"x": np.zeros((0, 8)), "weight": [1] * 8, "expected": np.zeros((0, 8))}
    yield {"x": [[-2] * 8], "weight": [1] * 8, "eps": 0.0, "expected": [[-1] * 8]}
    # The scale times the weight is out of range, though the result is not.
    for size, weight in [(2.0**-33, 2.0**100), (2.0**60, 2.0**-95)]:
        yield {"x": [size] * 2, "weight": [weight] * 2, "eps": 0.0, "expected": [weight] * 2}
    yield {"x": [0, 0], "weight": [1, 1], "eps": 0.0, "expected": [np.nan, np.nan]}
    yield {"x": [3e30, -3e30], "weight": [1, 1], "expected": [1, -1]}
    yield {"x": [3e-30, -3e-30], "weight": [1, 1], "eps": 0.0, "expected": [1, -1]}
    yield from extreme_rows()
