"""The oracle for `median_blur`: OpenCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import ranked, row


def reference(x: np.ndarray, ksize: int) -> np.ndarray:
    """Filters one [H, W, C] image."""
    import cv2

    if not (np.isnan(x) | (x == 0) & np.signbit(x)).any():
        return cv2.medianBlur(x, ksize).reshape(x.shape)
    # OpenCV gives these no order, so it gets the pixels' ranks instead.
    ordered, ranks = ranked(x)
    return ordered[cv2.medianBlur(ranks, ksize).astype(np.intp)].reshape(x.shape)


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    """Draws a size that the dtype has."""
    larger = [7, 9, 13, 17] if x.dtype == np.uint8 and x.size < 20_000 else []
    return {"ksize": int(rng.choice([1, 3, 3, 3, 5, 5, 5, *larger]))}


def samples() -> Iterator[dict[str, Any]]:
    """Cases that random pixels and sizes seldom reach."""
    rng = np.random.default_rng(0)

    # A spike goes, and a step stays.
    yield {"x": row([1, 200, 3, 4, 90, 90]), "ksize": 3, "expected": row([1, 3, 4, 4, 90, 90])}
    nan, inf = np.nan, np.inf
    yield {
        "x": row([1, nan, 2, -nan, inf, -0.0, 0.0, -1, -0.0, -inf], np.float32),
        "ksize": 3,
        "expected": row([1, 2, nan, inf, inf, 0.0, -0.0, -0.0, -1, -inf], np.float32),
    }

    for dtype in (np.uint8, np.uint16, np.float32):
        for ksize in (1, 3, 5):
            for shape in [(1, 1, 3), (1, 40, 1), (40, 1, 4), (35, 70, 1), (21, 530, 3)]:
                yield {"x": rng.integers(0, 256, shape).astype(dtype), "ksize": ksize}

    for ksize in (7, 9, 11, 13, 15, 17, 41):
        # The median drifts through every level, and returns to those that it has left.
        waves = 128 + 140 * np.sin(np.arange(150) / 9 + np.arange(35)[:, None] / 7)
        noisy = waves[..., None] + rng.normal(0, 12, (35, 150, 1))
        yield {"x": noisy.clip(0, 255).astype(np.uint8), "ksize": ksize}

    for shape, ksize in [((1, 1, 1), 255), ((5, 6, 3), 255), ((3, 800, 3), 15), ((6, 400, 4), 7)]:
        yield {"x": rng.integers(0, 256, shape).astype(np.uint8), "ksize": ksize}
    # The counts are as high as they get.
    for level in (0, 255):
        yield {"x": np.full((2, 3, 1), level, np.uint8), "ksize": 255}
    # Threads take bands that do not start at the top.
    for ksize in (3, 15):
        yield {"x": rng.integers(0, 256, (400, 400, 1)).astype(np.uint8), "ksize": ksize}
    # Rows that are read in place, and whose last is that of a tile too.
    yield {"x": rng.integers(0, 256, (24, 530, 3)).astype(np.uint8), "ksize": 3}
