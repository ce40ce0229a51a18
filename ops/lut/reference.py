"""The oracle of lut."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import noise


def reference(x: np.ndarray, table: np.ndarray) -> np.ndarray:
    return np.asarray(table[np.arange(len(table)), x])


def samples() -> Iterator[dict[str, Any]]:
    levels = np.arange(256, dtype=np.uint8)
    yield {"x": [[0, 1, 200]], "table": [255 - levels], "expected": [[255, 254, 55]]}
    rng, every_level = np.random.default_rng(0), levels.repeat(3).reshape(4, 64, 3)
    for dtype in (np.uint8, np.float32):
        for rows in (1, 3):
            yield {"x": every_level, "table": noise(rng, (rows, 256), dtype)}
