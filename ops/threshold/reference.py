"""The oracle of threshold: OpenCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import row, without_ipp

from .shared import opencv_flags


def reference(x: np.ndarray, level: int, mode: str, value: int, method: str) -> np.ndarray:
    import cv2

    planes, flags = np.moveaxis(x, 2, 0).copy(), opencv_flags(mode, method)
    with without_ipp():
        return np.dstack([cv2.threshold(plane, level, value, flags)[1] for plane in planes])


def samples() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)
    for mode, expected in {
        "binary": [0, 0, 7],
        "binary_inv": [7, 7, 0],
        "trunc": [99, 100, 100],
        "tozero": [0, 0, 101],
        "tozero_inv": [99, 100, 0],
    }.items():
        given = {"mode": mode, "value": 7}
        yield {"x": row([99, 100, 101]), "level": 100, "expected": row(expected), **given}
        # The triangle's level is -1 in the first channel, and 256 in the second.
        ends = np.array([[[0, 255, 9], [1, 254, 9], [1, 254, 9]]], np.uint8)
        yield {"x": ends, "method": "triangle", **given}

    # trunc shows the level itself.
    for method in ("otsu", "triangle"):
        given = {"mode": "trunc", "method": method}
        yield {"x": np.full((2, 3, 3), (0, 80, 255), np.uint8), **given}
        for _ in range(8):
            skewed = rng.beta(rng.uniform(0.5, 9, 4), rng.uniform(0.5, 9, 4), (30, 40, 4))
            yield {"x": (256 * skewed).astype(np.uint8), **given}
            yield {"x": rng.integers(0, 5, (2, 3, 4), np.uint8), **given}  # with ties
        # Bands with different histograms.
        ramp = np.linspace(0, 1, 300)[:, None, None] ** np.array([0.5, 1, 3])
        yield {"x": (200 * ramp + rng.integers(0, 50, (300, 300, 3))).astype(np.uint8), **given}

    # Large enough for several threads, which a small image does not get.
    yield {"x": rng.integers(0, 256, (430, 420, 3), np.uint8), "level": 100}
