"""The oracle for `adaptive_threshold`: OpenCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import noise, row, without_ipp


def reference(
    x: np.ndarray, ksize: int, offset: float, method: str, max_value: int, invert: bool
) -> np.ndarray:
    import cv2

    mean = cv2.ADAPTIVE_THRESH_MEAN_C if method == "mean" else cv2.ADAPTIVE_THRESH_GAUSSIAN_C
    kind = cv2.THRESH_BINARY_INV if invert else cv2.THRESH_BINARY
    # More of the border keeps every pixel in OpenCV's vector loops.
    planes = cv2.split(cv2.copyMakeBorder(x, 0, 0, 0, 32, cv2.BORDER_REPLICATE))
    with without_ipp():
        results = [cv2.adaptiveThreshold(p, max_value, mean, kind, ksize, offset) for p in planes]
    return np.dstack(results)[:, : x.shape[1]]


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    return {"ksize": int(rng.choice([3, 3, 5, 7, 9, 11, 11, 13, 17, 25]))}


def samples() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)

    # The means are 10, 13, 13, 13 and 10.
    bump = {"x": row([10, 10, 19, 10, 10]), "ksize": 3}
    yield bump | {"expected": row([0, 0, 255, 0, 0])}
    yield bump | {"offset": 0.5, "max_value": 1, "expected": row([1, 0, 1, 0, 1])}
    yield bump | {"offset": 3.5, "invert": True, "expected": row([0, 255, 0, 255, 0])}

    # With few levels, most pixels are next to their means, so each rounding shows.
    for method in ("mean", "gaussian"):
        for shape, ksize in [
            *(((30, 150, 1), size) for size in (3, 5, 7, 9, 11, 15, 17, 31)),
            ((1, 40, 3), 11),
            ((40, 1, 4), 11),
            ((9, 40, 1), 255),
            ((5, 700, 4), 21),  # several strips
        ]:
            yield {"x": noise(rng, shape) // 64 + 100, "ksize": ksize, "method": method}

    # The largest differences.
    dots = (noise(rng, (40, 70, 1)) == 0).astype(np.uint8) * 255
    for offset in (-1e9, -255, -254, 254, 255, 256, 1e9):
        yield {"x": dots if offset < 0 else ~dots, "ksize": 31, "offset": offset}
