"""The oracle for `morphology`: OpenCV."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import ranked, row

_MODES = ("erode", "dilate", "open", "close", "gradient", "tophat", "blackhat")


def reference(x: np.ndarray, mode: str, ksize: Sequence[int]) -> np.ndarray:
    """Filters one [H, W, C] image."""
    if (np.isfinite(x) & ~((x == 0) & np.signbit(x))).all():
        return _opencv(x, mode, ksize)

    # OpenCV gives NaN and zeros no order, and its border is finite, so it gets ranks instead.
    ordered, ranks = ranked(x)

    def select(mode: str) -> np.ndarray:
        return ordered[_opencv(ranks, mode, ksize).astype(np.intp)]

    if mode == "gradient":
        return select("dilate") - select("erode")
    if mode == "tophat":
        return x - select("open")
    return select("close") - x if mode == "blackhat" else select(mode)


def _opencv(x: np.ndarray, mode: str, ksize: Sequence[int]) -> np.ndarray:
    import cv2

    operation = getattr(cv2, f"MORPH_{mode.upper()}")
    return cv2.morphologyEx(x, operation, np.ones(ksize, np.uint8)).reshape(x.shape)


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    """Draws a rectangle."""
    sides = rng.choice([1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 10, 13, 18], 2)
    return {"ksize": tuple(sides.tolist())}


def samples() -> Iterator[dict[str, Any]]:
    """Cases that random pixels and sizes seldom reach."""
    rng = np.random.default_rng(0)

    for mode, size, expected in [
        ("erode", 3, [1, 1, 1, 2, 2, 7]),
        ("dilate", 3, [5, 9, 9, 9, 7, 7]),
        ("open", 3, [1, 1, 2, 2, 7, 7]),
        ("close", 3, [5, 5, 9, 7, 7, 7]),
        ("gradient", 3, [4, 8, 8, 7, 5, 0]),
        ("tophat", 3, [4, 0, 7, 0, 0, 0]),
        ("blackhat", 3, [0, 4, 0, 5, 0, 0]),
        ("erode", 2, [5, 1, 1, 2, 2, 7]),  # a pixel and the one before it
        ("tophat", 2, [0, 0, 8, 0, 5, 0]),  # 1 - 5 saturates
    ]:
        yield {"x": row([5, 1, 9, 2, 7, 7]), "mode": mode, "ksize": size, "expected": row(expected)}

    nan, inf = np.nan, np.inf
    special = row([inf, nan, -nan, 1, -0.0, 0.0, -0.0, -inf], np.float32)
    for mode, ordered in [
        ("erode", [inf, inf, nan, 1, -0.0, -0.0, -0.0, -inf]),
        ("dilate", [inf, nan, nan, nan, 1, 0.0, 0.0, -0.0]),
    ]:
        yield {"x": special, "mode": mode, "ksize": 2, "expected": row(ordered, np.float32)}

    def hills(shape: tuple[int, int, int], dtype: type) -> np.ndarray:
        """Under a large rectangle, noise alone would give the same extremes everywhere."""
        down, across = (rng.standard_normal((side, shape[2])).cumsum(0) for side in shape[:2])
        heights = down[:, None] + across + rng.standard_normal(shape)
        return (255 * (heights - heights.min()) / (np.ptp(heights) or 1)).astype(dtype)

    for dtype in (np.uint8, np.uint16, np.float32):
        for k, (shape, ksize) in enumerate(
            [
                ((1, 1, 3), (3, 3)),
                ((3, 4, 1), (255, 255)),
                ((9, 40, 3), (1, 1)),
                ((40, 150, 1), (8, 8)),
                ((40, 150, 3), (7, 7)),
                ((40, 150, 3), (9, 22)),
                ((40, 150, 1), (16, 32)),
                ((40, 150, 1), (17, 33)),
                ((300, 9, 1), (255, 2)),
                ((300, 9, 3), (100, 1)),
                ((3, 700, 4), (1, 255)),
                ((3, 700, 3), (2, 128)),
                ((3, 700, 1), (3, 129)),
                ((150, 500, 1), (45, 21)),  # several bands, each shorter than the rectangle
            ]
        ):
            for mode in (_MODES[k % 2], _MODES[2 + k % 5]):
                yield {"x": hills(shape, dtype), "mode": mode, "ksize": ksize}
