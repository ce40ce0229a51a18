"""The oracle of add."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # A float64 sum of narrower floats, rounded again, is still the correctly rounded one.
    return np.add(a, b)


def samples() -> Iterator[dict[str, Any]]:
    yield {
        "a": [2**31 - 1, -(2**31)],
        "b": [1, -1],
        "dtype": "int32",
        "expected": [-(2**31), 2**31 - 1],
    }
    yield {"a": [2**53 + 1], "b": [2], "dtype": "int64", "expected": [2**53 + 3]}
    yield {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "dtype": "bool", "expected": [0, 1, 1, 1]}
    yield {"a": [-0.0, -0.0, np.inf], "b": [-0.0, 0.0, -np.inf], "expected": [-0.0, 0.0, np.nan]}
    # Ties round to even, and the largest float16 rounds up to infinity.
    yield {"a": [256, 258], "b": [1, 1], "dtype": "bfloat16", "expected": [256, 260]}
    yield {"a": [65504, 65504], "b": [15, 16], "dtype": "float16", "expected": [65504, np.inf]}
