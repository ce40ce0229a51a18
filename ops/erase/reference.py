"""The oracle of erase."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np


def reference(
    x: np.ndarray, top: int, left: int, size: Sequence[int], value: Sequence[float]
) -> np.ndarray:
    rows, columns = np.arange(x.shape[0])[:, None, None], np.arange(x.shape[1])[:, None]
    inside = (top <= rows) & (rows < top + size[0]) & (left <= columns) & (columns < left + size[1])
    fill = value if x.dtype == np.float32 else np.rint(value).clip(0, np.iinfo(x.dtype).max)
    return np.where(inside, np.asarray(fill, x.dtype), x)


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    """Most rectangles meet the image, and some cross its edges."""
    top, left = (int(rng.integers(-2, side // 2 + 2)) for side in x.shape[:2])
    return {"top": top, "left": left, "size": [int(rng.integers(n + 5)) for n in x.shape[:2]]}


def samples() -> Iterator[dict[str, Any]]:
    call = {"x": np.ones((2, 3), np.uint8), "size": (5, 2), "value": 300.0}
    yield call | {"top": 1, "left": -1, "expected": [[1, 1, 1], [255, 1, 1]]}
    yield call | {"top": 2**30, "left": 0, "expected": np.ones((2, 3))}
    everything = {"top": -(2**29), "left": -(2**29), "size": (2**30, 2**30), "value": 2.5}
    yield call | everything | {"expected": np.full((2, 3), 2)}

    # Large enough for several threads, which a small image does not get.
    large = np.random.default_rng(0).integers(0, 256, (430, 420, 3), np.uint8)
    yield {"x": large, "top": 9, "left": 5, "size": (400, 300), "value": 7.0}
