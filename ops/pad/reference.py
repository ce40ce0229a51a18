"""The oracle for `pad`: OpenCV."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import OPENCV_BORDERS, for_each_channel, row

from .shared import four_sides


def reference(
    x: np.ndarray, padding: Sequence[int], border: str, value: Sequence[float]
) -> np.ndarray:
    """Pads one [H, W, C] image."""
    import cv2

    constant = for_each_channel(value)
    return np.atleast_3d(
        cv2.copyMakeBorder(x, *four_sides(padding), OPENCV_BORDERS[border], None, constant)
    )


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    """Draws padding in each of its forms, which is often wider than the image."""
    padding = rng.integers(0, rng.choice([2, 6, 24]), rng.choice([1, 2, 4, 4]))
    value = rng.integers(-40, 600, rng.choice([1, x.shape[2]])) / 2
    return {"padding": tuple(padding.tolist()), "value": tuple(value.tolist())}


def samples() -> Iterator[dict[str, Any]]:
    """Cases to check by eye, and those that random ones seldom reach."""
    for border, expected in [
        ("constant", row([9, 9, 9, 9, 1, 2, 3, 9, 9])),
        ("replicate", row([1, 1, 1, 1, 1, 2, 3, 3, 3])),
        ("reflect", row([3, 3, 2, 1, 1, 2, 3, 3, 2])),
        ("reflect101", row([1, 2, 3, 2, 1, 2, 3, 2, 1])),
        ("wrap", row([3, 1, 2, 3, 1, 2, 3, 1, 2])),
    ]:
        case = {"border": border, "value": (9,)}
        yield {"x": row([1, 2, 3]), "padding": (0, 0, 4, 2), "expected": expected, **case}
        column, tall = row([1, 2, 3]).reshape(-1, 1, 1), expected.reshape(-1, 1, 1)
        yield {"x": column, "padding": (4, 2, 0, 0), "expected": tall, **case}

    # Halves go to the even neighbour, and the rest saturates.
    yield {
        "x": np.ones((1, 1, 4), np.uint8),
        "padding": (0, 0, 1, 0),
        "value": (2.5, 3.5, -7, 300),
        "expected": np.array([[[2, 4, 0, 255], [1, 1, 1, 1]]], np.uint8),
    }

    yield {
        "x": np.ones((1, 1, 4), np.int32),
        "padding": (0, 0, 1, 0),
        "value": (-2.5, 2**24 + 1, -1e10, np.inf),
        "expected": np.array([[[-2, 2**24 + 1, -(2**31), 2**31 - 1], [1, 1, 1, 1]]], np.int32),
    }

    rng = np.random.default_rng(0)
    for dtype in (np.uint8, np.uint16, np.float32):
        for channels in (1, 3, 4):
            for border in OPENCV_BORDERS:
                for shape, padding in [
                    ((1, 1), (3, 40)),
                    ((2, 2), (7, 9)),
                    ((5, 45), (11, 2, 100, 47)),
                    ((6, 64), (16,)),
                ]:
                    noise = rng.integers(0, 65536, (*shape, channels)).astype(dtype)
                    value = (70000, 0.75, 200.25, 7)[:channels]
                    yield {"x": noise, "padding": padding, "border": border, "value": value}
        yield {"x": np.ones((2, 3, 3), dtype), "padding": (1,), "value": (np.inf, -np.inf, -0.0)}
    yield {"x": np.ones((2, 3, 1), np.float32), "padding": (1,), "value": (np.nan,)}
    yield {"x": row([1, 2, 3]), "padding": (0, 0, 65533, 0), "border": "wrap"}
    yield {"x": row([1]), "padding": (1, 65534, 0, 0), "border": "replicate"}

    # Large enough for several threads, which a small result does not get.
    large = rng.integers(0, 256, (400, 421, 3), np.uint8)
    yield {"x": large, "padding": (30, 9), "border": "reflect"}
