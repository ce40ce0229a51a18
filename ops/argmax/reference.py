"""The oracle of argmax."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(x: np.ndarray, dim: int, keepdim: bool) -> np.ndarray:
    return np.asarray(np.argmax(x, dim if x.ndim else None, keepdims=keepdim))


def samples() -> Iterator[dict[str, Any]]:
    yield {"x": [1, 7, 7, 2], "dim": 0, "expected": 1}
    yield {"x": [np.inf, np.nan, 1, np.nan], "dim": 0, "expected": 1}
    yield {"x": [-0.0, 0.0], "dim": 0, "expected": 0}
    yield {"x": [-np.inf] * 70, "dim": 0, "expected": 0}
    yield {"x": [-(2**63)] * 70, "dim": 0, "dtype": "int64", "expected": 0}
