"""The oracle of swiglu_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import sigmoid

Pair = tuple[np.ndarray, np.ndarray]


def reference(grad: np.ndarray, gate: np.ndarray, up: np.ndarray) -> Pair:
    grad, gate, up = np.broadcast_arrays(grad, gate, up)
    share = sigmoid(gate)
    return share * (1 + gate * sigmoid(-gate)) * up * grad, gate * share * grad


def magnitude(grad: np.ndarray, gate: np.ndarray, up: np.ndarray, smallest_normal: float) -> Pair:
    """The slope's two terms cancel near -1.28, so errors are measured against the sum of their
    sizes. A denormal factor is no more precise than the smallest normal one, and is then
    scaled up."""
    floor = smallest_normal * np.clip(-gate, 1, 750)
    terms = sigmoid(gate) * (1 + np.abs(gate) * sigmoid(-gate)) + floor
    return (terms * np.abs(up) + smallest_normal) * np.abs(grad), floor * np.abs(grad)


def samples() -> Iterator[dict[str, Any]]:
    expected = ([3, 6, 0], [0, 400, 0])
    yield {"grad": [2], "gate": [0, 200, -3e38], "up": [3], "expected": expected}
    yield {"grad": [2], "gate": np.linspace(-110, 20, 521), "up": [3]}
    yield {"grad": [2], "gate": np.linspace(-750, 40, 791), "up": [3], "dtype": "float64"}
