"""The oracle for `reformat`. The test matrix itself lays each image out, with NumPy's transpose."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(x: np.ndarray) -> np.ndarray:
    """One [H, W, C] image keeps its pixels."""
    return x


def samples() -> Iterator[dict[str, Any]]:
    pixels = np.array([[[1, 2, 3], [4, 5, 6]]], np.uint8)
    planes = np.array([[[1, 4]], [[2, 5]], [[3, 6]]], np.uint8)
    yield {"x": pixels, "to": "CHW", "expected": planes}
    yield {"x": pixels, "to": "NCHW", "expected": planes[None]}
    yield {"x": planes, "layout": "CHW", "to": "HWC", "expected": pixels}

    # Large enough for several threads, which a small image does not get.
    large = np.random.default_rng(0).integers(0, 256, (430, 420, 3), np.uint8)
    yield {"x": large, "to": "CHW"}
