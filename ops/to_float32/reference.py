"""The oracle of to_float32. The product is exact in float64."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import row


def reference(x: np.ndarray, scale: float, offset: float) -> np.ndarray:
    return np.asarray(x.astype(np.float64) * np.float32(scale) + np.float32(offset), np.float32)


def samples() -> Iterator[dict[str, Any]]:
    x = row([0, 128, 255])
    yield {"x": x, "scale": 1 / 128, "offset": -1.0, "expected": [[[-1], [0], [127 / 128]]]}
    # Rounding the product first gets some of these wrong.
    yield {"x": row(range(256)), "scale": 1 / 255, "offset": -0.485}
