"""The oracle of fused_add_rms_norm."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import extreme_rows, root_mean_square, rounded

Pair = tuple[np.ndarray, np.ndarray]


def reference(
    x: np.ndarray, residual: np.ndarray, weight: np.ndarray, eps: float, dtype: str
) -> Pair:
    # As in torch, a half type's sum is rounded to float32 first.
    total = rounded(rounded(x + residual, "float64" if dtype == "float64" else "float32"), dtype)
    return np.asarray(total * (weight / root_mean_square(total, eps)), np.float64), total


def magnitude(weight: np.ndarray, smallest_normal: float) -> tuple[np.ndarray, float]:
    """A normalised value that is denormal is no more precise than the smallest normal one."""
    return np.abs(weight) * smallest_normal, 0.0


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    return {"eps": float(rng.choice([1e-6, 1e-5, 0.25]))}


def samples() -> Iterator[dict[str, Any]]:
    yield {
        "x": [1, -3],
        "residual": [1, 1],
        "weight": [1, 3],
        "eps": 0.0,
        "expected": ([1, -3], [2, -2]),
    }
    for call in extreme_rows():
        yield call | {"x": call["x"] / 4, "residual": call["x"] / 2}
