"""The oracle of sum."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(x: np.ndarray, dim: int, keepdim: bool) -> np.ndarray:
    wide = np.longdouble if x.dtype.kind == "f" else x.dtype
    return np.asarray(x.sum(dim if x.ndim else None, wide, keepdims=keepdim), x.dtype)


def magnitude(x: np.ndarray, dim: int, keepdim: bool) -> np.ndarray:
    return reference(np.abs(x), dim, keepdim)


def samples() -> Iterator[dict[str, Any]]:
    yield {"x": [[1, 2], [3, 4]], "dim": 0, "expected": [4, 6]}
    yield {"x": np.ones(512), "dim": 0, "dtype": "bfloat16", "expected": 512}
    # Equal terms round the same way each time.
    yield {"x": np.full((2, 100_000), 0.1), "dim": 1}
    yield {"x": np.full((70_000, 3), 0.1), "dim": 0}
