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
    yield {"x": np.random.default_rng(0).integers(256, size=(260, 256, 4), dtype=np.uint8)}
