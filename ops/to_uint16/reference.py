"""The oracle of to_uint16. The product is exact in float64."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import row


def reference(x: np.ndarray, scale: float, offset: float) -> np.ndarray:
    fused = np.asarray(x.astype(np.float64) * np.float32(scale) + np.float32(offset), np.float32)
    return np.asarray(np.nan_to_num(fused).clip(0, 65535).round(), np.uint16)


def samples() -> Iterator[dict[str, Any]]:
    x = row([0.5, 1.5, 2.5, -1, 65535.5, 3e9, np.inf, -np.inf, np.nan], np.float32)
    yield {"x": x, "expected": row([0, 2, 2, 0, 65535, 65535, 65535, 0, 0], np.uint16)}
    yield {"x": row(range(256)), "scale": 257.1, "offset": -0.3}
