"""The oracle of nms. It rounds each step to the dtype, since that can decide a box."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(
    boxes: np.ndarray, scores: np.ndarray, iou_threshold: float, dtype: str
) -> np.ndarray:
    low, high = boxes.astype(dtype)[:, :2], boxes.astype(dtype)[:, 2:]
    areas = (high - low).prod(axis=1)
    left = np.lexsort((np.where(np.isnan(scores), 0, -scores), ~np.isnan(scores)))
    kept = []
    while len(left):
        best, left = left[0], left[1:]
        kept.append(best)
        ends = np.where(high[left] < high[best], high[left], high[best])
        sides = ends - np.where(low[left] > low[best], low[left], low[best])
        shared = np.where(sides > 0, sides, 0).prod(axis=1)
        overlaps = shared / (areas[best] + areas[left] - shared)
        left = left[~(overlaps.astype(np.float64) > iou_threshold)]
    return np.array(kept, np.int64)


def arguments(rng: np.random.Generator, boxes: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    """Mostly boxes with a positive size, and sometimes ties."""
    proper = np.hstack([boxes[:, :2], boxes[:, :2] + 1 + np.abs(boxes[:, 2:])])
    return {
        "boxes": proper if rng.random() < 0.9 else boxes,
        "scores": np.round(scores) if rng.random() < 0.3 else scores,
    }


def samples() -> Iterator[dict[str, Any]]:
    call = {"boxes": [[0, 0, 2, 1], [0, 0, 1, 1], [5, 5, 6, 6]], "scores": [2, 2, 3]}
    yield call | {"iou_threshold": 0.4, "expected": [2, 0]}
    yield call | {"iou_threshold": 0.5, "expected": [2, 0, 1]}
    # In float32, the overlap 0.1 rounds up.
    tenth = {"boxes": [[0, 0, 10, 1], [0, 0, 1, 1]], "scores": [2, 1], "iou_threshold": 0.1}
    yield tenth | {"dtype": "float32", "expected": [0]}
    yield tenth | {"dtype": "float64", "expected": [0, 1]}
