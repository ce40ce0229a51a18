"""The oracle of color_matrix: OpenCV where it computes in integers, and else NumPy."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from opwright.testing.images import noise


def _is_diagonal(weights: np.ndarray) -> bool:
    rows, channels = weights.shape
    return rows == channels and bool((abs(weights[~np.eye(rows, dtype=bool)]) <= 2**-23).all())


def _in_float32(x: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A product is exact in float64, so each step is a fused multiply-add."""
    wide = x.astype(np.float64)
    if x.shape[2] == 1 or _is_diagonal(weights):
        gains = weights[:, 0] if x.shape[2] == 1 else weights.diagonal()
        return np.asarray(wide * gains + offsets, np.float32)
    first, total, *others = (wide[..., [c]] * weights[:, c] for c in range(x.shape[2]))
    for term in (first, *others, offsets):
        total = total.astype(np.float32) + term
    return np.asarray(total, np.float32)


def reference(x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    channels = x.shape[2]
    weights, offsets = matrix[:, :channels], np.pad(matrix, [(0, 0), (0, 1)])[:, channels]
    is_small = (abs(weights) < 32).all() and (abs(offsets) < 8192).all()
    if x.dtype == np.uint8 and weights.shape == (3, 3) and is_small and not _is_diagonal(weights):
        return np.asarray(cv2.transform(x, matrix))
    total = _in_float32(x, weights, offsets)
    if x.dtype == np.float32:
        return total
    return np.asarray(np.nan_to_num(total).clip(0, np.iinfo(x.dtype).max).round(), x.dtype)


def samples() -> Iterator[dict[str, Any]]:
    halves = [[0, 0.5, 0, 0], [0.5, 0, 0, 0], [0, 0, -1, 255]]
    yield {"x": np.array([[[1, 5, 200]]], np.uint8), "matrix": halves, "expected": [[[3, 1, 55]]]}
    rng = np.random.default_rng(0)
    x = noise(rng, (4, 67, 3))
    # Either side of each limit of the fixed point.
    for weight, offset in ((2**-23, 0.5), (2**-22, 0.5), (31.9999, -4000), (32, -4000)):
        yield {"x": x, "matrix": [[0.3, weight, 0, offset], [0, 0.5, 0, 0], [0, 0, 1.1, -7.7]]}
    for offset in (8191.5, 8192):
        yield {"x": x // 8 + 120, "matrix": [[-30.7, -29.1, 0.3, offset], *halves[1:]]}
    for value in (np.nan, np.inf, 1e20):
        yield {"x": x, "matrix": [[value, 0, 1], [1, 0, 0], [0, -value, 0]]}
    for dtype in (np.uint8, np.uint16, np.float32):
        for rows, channels in ((4, 4), (1, 3), (3, 1), (3, 4)):
            matrix = rng.integers(-2, 8, (rows, channels + 1)) / 10
            yield {"x": noise(rng, (4, 67, channels), dtype), "matrix": matrix}
        yield {"x": noise(rng, (4, 67, 4), dtype), "matrix": np.diag([0.3, 1.1, 0.7, -2])}
