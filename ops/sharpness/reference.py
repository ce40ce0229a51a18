"""The oracle for `sharpness`: Pillow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance

from opwright.testing.images import noise


def reference(x: np.ndarray, factor: float, alpha: bool | None) -> np.ndarray:
    def enhanced(pixels: np.ndarray) -> np.ndarray:
        image = Image.fromarray(np.ascontiguousarray(pixels))
        return np.asarray(ImageEnhance.Sharpness(image).enhance(factor))

    if alpha or x.shape[2] == 3:
        return enhanced(x)
    return np.dstack([enhanced(x[..., c]) for c in range(x.shape[2])])


def samples() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)

    # The middle is smoothed to 5 * 130 / 13.
    dot = np.zeros((3, 3, 1), np.uint8)
    dot[1, 1] = 130
    for factor, middle in [(0.0, 50), (0.5, 90), (1.0, 130), (2.0, 210), (3.0, 255)]:
        yield {"x": dot, "factor": factor, "expected": dot // 130 * middle}

    # With these factors many products are just short of an integer, so each rounding counts.
    for factor in (0.1, 0.7, 0.9, 1.1, 1.3, 1.9, 1 / 3, 1 - 2.0**-24, 1 + 2.0**-23, 1e-9):
        yield {"x": noise(rng, (30, 70, 3)), "factor": factor}

    # Differences of a level or two, at both ends of the range.
    for factor in (127.5, 254.5, 255.0, 257.0, 1e5, 1e18):
        for lowest in (0, 253):
            yield {"x": noise(rng, (9, 70, 1)) % 3 + lowest, "factor": factor}

    for shape in [(1, 1, 3), (2, 9, 3), (9, 2, 3), (3, 3, 4), (9, 3, 1), (9, 4, 1)]:
        yield {"x": noise(rng, shape), "factor": 1.8}
    for channels in (2, 4):
        yield {"x": noise(rng, (9, 45, channels)), "factor": 1.8, "alpha": True}
