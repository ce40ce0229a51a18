"""The oracle of dropout."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import uniform


def reference(x: np.ndarray, p: float, seed: int) -> np.ndarray:
    is_kept = uniform(seed, x.shape) >= np.float32(p)
    return np.asarray(np.where(is_kept, x / (1 - np.longdouble(p)), x * 0), np.float64)


def samples() -> Iterator[dict[str, Any]]:
    # The first block of seed 0 is 6627e8d5 e169c58d bc57ac4c 9b00dbd8: 0.40, 0.88, 0.74 and 0.61.
    yield {"x": [1, 1, 1, 1], "p": 0.75, "seed": 0, "expected": [0, 4, 0, 0]}
    yield {"x": [1, 1, 1, 1], "p": 0.5, "seed": 0, "expected": [0, 2, 2, 2]}
    yield {"x": [1], "p": 0x6627E8 / 2**24, "seed": 0}  # a number that equals p is kept
    yield {"x": np.ones(9000), "p": 0.999, "seed": 1}
