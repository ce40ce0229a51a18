"""The oracle for `box_blur`: OpenCV."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import OPENCV_BORDERS, noise, row, without_ipp


def reference(x: np.ndarray, ksize: Sequence[int], border: str) -> np.ndarray:
    import cv2

    # More of the border keeps every pixel in OpenCV's vector loop.
    kind = OPENCV_BORDERS[border]
    wider = cv2.copyMakeBorder(x, 0, 0, 0, ksize[1] + 32, kind)
    with without_ipp():
        return np.atleast_3d(cv2.blur(wider, ksize[::-1], borderType=kind))[:, : x.shape[1]]


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    """Often a square."""
    height, width = rng.choice([1, 2, 3, 3, 4, 5, 5, 6, 7, 11, 12, 16, 19, 30], 2).tolist()
    return {"ksize": (height, height if rng.random() < 0.5 else width)}


def samples() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)

    yield {"x": row([0, 3, 0, 0, 91]), "ksize": (1, 3), "expected": row([2, 1, 1, 30, 30])}

    # Around each change in the arithmetic, and the largest sums.
    sizes = [(1, 1), (1, 2), (2, 2), (11, 11), (16, 8), (127, 1), (129, 1), (43, 3), (1, 12)]
    sizes += [(15, 17), (16, 16), (2, 129), (18, 18), (32, 32), (16, 32), (255, 255), (3, 254)]
    for ksize in sizes:
        for channels in (1, 3, 4):
            yield {"x": noise(rng, (12, 70, channels)), "ksize": ksize}
        yield {"x": 255 - noise(rng, (12, 70, 1)) // 200, "ksize": ksize}
    for border in ("constant", "replicate", "reflect", "reflect101"):
        for shape in [(1, 1, 3), (1, 40, 1), (40, 1, 4), (2, 3, 3)]:
            yield {"x": noise(rng, shape), "ksize": (5, 14), "border": border}
