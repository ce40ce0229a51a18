"""The oracle of swiglu."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import sigmoid


def reference(gate: np.ndarray, up: np.ndarray) -> np.ndarray:
    return np.asarray(gate * sigmoid(gate.astype(np.longdouble)) * up, dtype=np.float64)


def magnitude(up: np.ndarray, smallest_normal: float) -> np.ndarray:
    """A denormal factor is no more precise than the smallest normal one, and is then scaled up."""
    return smallest_normal * np.abs(up)


def samples() -> Iterator[dict[str, Any]]:
    yield {"gate": [0, 200, -3e38, 3e38], "up": [5, 2, 1, 1], "expected": [0, 400, 0, 3e38]}
    yield {"gate": [np.inf, -np.inf], "up": [1, 1], "expected": [np.inf, np.nan]}
    yield {"gate": np.linspace(-110, 20, 521), "up": [3]}
    yield {"gate": np.linspace(-750, 40, 791), "up": [3], "dtype": "float64"}
