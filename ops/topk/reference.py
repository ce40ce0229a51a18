"""The oracle of topk."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(x: np.ndarray, k: int, dim: int) -> tuple[np.ndarray, np.ndarray]:
    rows = np.atleast_1d(x)
    order = np.lexsort((np.where(np.isnan(rows), 0, -rows), ~np.isnan(rows)), axis=dim)
    indices = order.take(np.arange(k), dim)
    values = np.take_along_axis(rows, indices, dim)
    return (values, indices) if x.ndim or not k else (values[0], indices[0])


def arguments(rng: np.random.Generator, x: np.ndarray, k: int, dim: int) -> dict[str, Any]:
    """Some calls have many ties."""
    return {"x": np.round(x) if rng.random() < 0.3 else x}


def samples() -> Iterator[dict[str, Any]]:
    yield {"x": [1, 7, np.nan, 7, 2], "k": 3, "expected": ([np.nan, 7, 7], [2, 1, 3])}
    yield {"x": [-np.inf] * 300, "k": 2, "expected": ([-np.inf] * 2, [0, 1])}
    yield {"x": [np.nan] * 300, "k": 2, "expected": ([np.nan] * 2, [0, 1])}
    rng = np.random.default_rng(0)
    for length, k in [(64, 8), (700, 700), (3000, 50), (3000, 333)]:
        yield {"x": rng.standard_normal((2, length)) - 9, "k": k}
        yield {"x": rng.integers(9, size=(2, length)), "k": k}
