"""The oracle of clahe: OpenCV."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import row


def reference(x: np.ndarray, clip_limit: float, grid: Sequence[int]) -> np.ndarray:
    import cv2

    equalizer = cv2.createCLAHE(clip_limit, (grid[1], grid[0]))
    return np.dstack([equalizer.apply(plane) for plane in np.moveaxis(x, 2, 0).copy()])


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    """Few tiles, so that those of a small image have more than one pixel."""
    return {"grid": tuple(rng.integers(1, 4, 2).tolist())}


def samples() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)
    # One tile without a limit gives each level its share of the pixels up to it.
    plain = {"clip_limit": 0.0, "grid": (1, 1)}
    yield {"x": row([10, 10, 20, 30, 40]), "expected": row([102, 102, 153, 204, 255]), **plain}

    def dull(*shape: int) -> np.ndarray:
        ramp = np.add.outer(np.linspace(0, 90, shape[0]), np.linspace(0, 60, shape[1]))
        return (ramp[..., None] + rng.integers(20, 40, shape)).astype(np.uint8)

    # The grid divides both sides, either one, or neither.
    for shape in [(64, 96, 3), (64, 99, 1), (67, 96, 1), (70, 101, 4)]:
        for clip_limit in (0.0, 2.5, 40.0):
            yield {"x": dull(*shape), "clip_limit": clip_limit, "grid": (2, 3)}
    yield {"x": np.full((40, 40, 1), 77, np.uint8), "clip_limit": 300.0, "grid": (2, 2)}
    # Whole tiles lie outside the image.
    for grid in [(8, 8), (64, 1), (1, 64)]:
        yield {"x": dull(3, 5, 1), "grid": grid}
    # Threads share the tiles.
    yield {"x": dull(301, 300, 3), "clip_limit": 3.0, "grid": (5, 3)}
