"""The oracle for `flip`: OpenCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np

_CODES = {"horizontal": 1, "vertical": 0, "both": -1}


def reference(x: np.ndarray, direction: str) -> np.ndarray:
    """Flips one [H, W, C] image."""
    import cv2

    return np.asarray(cv2.flip(x, _CODES[direction])).reshape(x.shape)


def samples() -> Iterator[dict[str, Any]]:
    """Cases to check by eye, and every width around the vector sizes."""
    x = np.array([[1, 2, 3], [4, 5, 6]], np.uint8)[..., None]
    for direction, rows in [
        ("horizontal", [[3, 2, 1], [6, 5, 4]]),
        ("vertical", [[4, 5, 6], [1, 2, 3]]),
        ("both", [[6, 5, 4], [3, 2, 1]]),
    ]:
        yield {"x": x, "direction": direction, "expected": np.array(rows, np.uint8)[..., None]}

    # Pixels change places, and their channels do not.
    pair = np.arange(1, 7, dtype=np.uint8).reshape(1, 2, 3)
    swapped = np.array([[[4, 5, 6], [1, 2, 3]]], np.uint8)
    yield {"x": pair, "direction": "horizontal", "expected": swapped}

    rng = np.random.default_rng(0)
    for dtype in (np.uint8, np.uint16, np.float32):
        for channels in (1, 3, 4):
            for width in (*range(1, 19), 31, 32, 33, 48, 80):
                noise = rng.integers(0, 65536, (5, width, channels)).astype(dtype)
                yield {"x": noise, "direction": "both"}
    for shape in [(1, 65536, 1), (65536, 1, 1)]:
        yield {"x": rng.integers(0, 256, shape, np.uint8), "direction": "both"}

    # Whole pixels that are not side by side, of each size that has a loop.
    for dtype in (np.uint8, np.uint16, np.float32):
        for channels in (3, 4):
            noise = rng.integers(0, 65536, (70, 9, channels)).astype(dtype)
            yield {"x": noise.transpose(1, 0, 2), "direction": "vertical"}

    # Threads share the copy that puts such pixels side by side.
    noise = rng.integers(0, 256, (300, 400, 3), np.uint8)
    yield {"x": noise.transpose(1, 0, 2), "direction": "horizontal"}

    # Large enough to be written past the cache.
    yield {"x": rng.random((1024, 1025, 4), np.float32), "direction": "both"}

    # Large enough for several threads, which a small result does not get.
    for direction in ("horizontal", "vertical"):
        yield {"x": rng.integers(0, 256, (420, 421, 3), np.uint8), "direction": direction}
