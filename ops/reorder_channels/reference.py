"""The oracle of reorder_channels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np


def reference(x: np.ndarray, sources: Sequence[int], value: float) -> np.ndarray:
    if x.dtype != np.float32:
        value = np.clip(np.rint(value), 0, np.iinfo(x.dtype).max)
    return np.dstack([x, np.full(x.shape[:2], value, x.dtype)])[..., list(sources)]


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    return {"sources": rng.integers(-1, x.shape[2], rng.choice([1, 3, 4])).tolist()}


def samples() -> Iterator[dict[str, Any]]:
    x = np.array([[[1, 2, 3], [4, 5, 6]]], np.uint8)
    wanted = [[[3, 3, 1, 255], [6, 6, 4, 255]]]
    yield {"x": x, "sources": (2, 2, 0, -1), "value": 300.0, "expected": wanted}
    yield {"x": x, "sources": (1,), "expected": [[[2], [5]]]}

    # Large enough for several threads, which a small image does not get.
    large = np.random.default_rng(0).integers(0, 256, (430, 420, 3), np.uint8)
    yield {"x": large, "sources": (2, 1, 0)}
