"""The oracle for `crop`: slicing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np


def reference(x: np.ndarray, top: int, left: int, size: Sequence[int]) -> np.ndarray:
    """Crops one [H, W, C] image."""
    return x[top : top + size[0], left : left + size[1]]


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    """Draws a rectangle that keeps a third of each side or more, and often touches an edge."""

    def side(length: int) -> tuple[int, int]:
        before, after = (rng.integers(0, length // 3 + 1, 2) * (rng.random(2) < 0.7)).tolist()
        return before, length - before - after

    (top, height), (left, width) = side(x.shape[0]), side(x.shape[1])
    return {"top": top, "left": left, "size": (height, width)}


def samples() -> Iterator[dict[str, Any]]:
    """A case to check by eye, the corners, and every relative alignment."""
    x = np.arange(12, dtype=np.uint8).reshape(3, 4, 1)
    kept = np.array([[6, 7], [10, 11]], np.uint8)[..., None]
    yield {"x": x, "top": 1, "left": 2, "size": (2, 2), "expected": kept}
    for top, left in [(0, 0), (0, 3), (2, 0), (2, 3)]:
        yield {"x": x, "top": top, "left": left, "size": (1, 1)}

    rng = np.random.default_rng(0)
    for dtype in (np.uint8, np.uint16, np.float32):
        for channels in (1, 3):
            noise = rng.integers(0, 65536, (7, 80, channels)).astype(dtype)
            for left in range(17):
                yield {"x": noise, "top": 1, "left": left, "size": (6, 64 - left % 3)}
    long = rng.integers(0, 256, (1, 65536, 1), np.uint8)
    yield {"x": long, "top": 0, "left": 65000, "size": (1, 536)}
    yield {"x": long.reshape(-1, 1, 1), "top": 65000, "left": 0, "size": (536, 1)}

    # Large enough to be written past the cache.
    large = rng.random((1025, 1027, 4), np.float32)
    yield {"x": large, "top": 1, "left": 1, "size": (1024, 1025)}

    # Large enough for several threads, which a small result does not get, but not streamed.
    yield {"x": large[:400, :400], "top": 3, "left": 5, "size": (200, 170)}
