"""The oracle of histogram."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image


def reference(x: np.ndarray) -> np.ndarray:
    if not x.size:
        return np.zeros((x.shape[2], 256), np.int64)
    return np.array([Image.fromarray(x[..., c].copy()).histogram() for c in range(x.shape[2])])


def samples() -> Iterator[dict[str, Any]]:
    yield {"x": np.full((300, 1000), 255, np.uint8), "expected": [[0] * 255 + [300_000]]}
    # A plane that is counted by pairs: with a tail, flat stretches, and counts that wrap around.
    speckled = np.random.default_rng(0).choice(256, (130, 300), p=[0.9, *[0.1 / 255] * 255])
    yield {"x": (speckled + np.arange(130)[:, None] // 40).astype(np.uint8)[:, 1:]}
    yield {"x": np.random.default_rng(0).integers(256, size=(260, 256, 4), dtype=np.uint8)}
