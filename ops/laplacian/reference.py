"""The oracle for `laplacian`: OpenCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import OPENCV_BORDERS, noise, row, without_ipp


def reference(x: np.ndarray, ksize: int, scale: float, delta: float, border: str) -> np.ndarray:
    import cv2

    # More of the border keeps every pixel in OpenCV's vector loop.
    wider = cv2.copyMakeBorder(x, 0, 0, 0, 32, OPENCV_BORDERS[border])
    with without_ipp():
        result = cv2.Laplacian(wider, -1, None, ksize, scale, delta, OPENCV_BORDERS[border])
    return np.atleast_3d(result)[:, : x.shape[1]]


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    return {
        "ksize": int(rng.choice([1, 3])),
        "scale": float(rng.choice([1, 1, -2, 0.125, 0.3, 1 / 7])),
        "delta": float(rng.choice([0, 0, 128, -20.5, 0.3])),
    }


def samples() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)

    # One row stands above and below itself, so only the derivative across remains.
    squares = row([0, 1, 4, 9, 16], np.float32)
    yield {"x": squares, "expected": row([2, 2, 2, 2, -14], np.float32)}
    yield {"x": squares, "ksize": 3, "expected": row([8, 8, 8, 8, -56], np.float32)}
    yield {"x": row([0, 1, 4, 9, 16]), "scale": 2, "delta": 10, "expected": row([14] * 4 + [0])}

    # Around the largest scale whose sums fit 16 bits.
    for scale in (0.0, 16.0, 17.0, 1e5):
        yield {"x": noise(rng, (9, 70, 3)) // 128 * 255, "ksize": 3, "scale": scale, "delta": 9}
