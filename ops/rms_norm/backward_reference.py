"""The oracle of rms_norm_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import extreme_rows_with_grad, mean, root_mean_square

Pair = tuple[np.ndarray, np.ndarray]


def _terms(grad: np.ndarray, x: np.ndarray, weight: np.ndarray, eps: float, sign: int) -> Pair:
    root = root_mean_square(x, eps)
    shares = grad * (x / root)
    along = mean(shares * weight)
    over_rows = shares.sum(axis=tuple(range(x.ndim - 1)), dtype=np.longdouble)
    grad_x = (grad * weight + sign * x / root * along) / root
    return grad_x.astype(np.float64), over_rows.astype(np.float64)


def reference(grad: np.ndarray, x: np.ndarray, weight: np.ndarray, eps: float) -> Pair:
    return _terms(grad, x, weight, eps, -1)


def magnitude(
    grad: np.ndarray, x: np.ndarray, weight: np.ndarray, eps: float, smallest_normal: float
) -> Pair:
    """The terms cancel, so errors are measured against the sum of their sizes. A denormal term is
    no more precise than the smallest normal one, and is then scaled up."""
    along_rows, over_rows = _terms(np.abs(grad), np.abs(x), np.abs(weight), eps, 1)
    return along_rows + (smallest_normal / root_mean_square(x, eps)).astype(np.float64), over_rows


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    return {"eps": float(rng.choice([1e-6, 0.25]))}


def samples() -> Iterator[dict[str, Any]]:
    empty = np.zeros((0, 8))
    yield {"grad": empty, "x": empty, "weight": [1] * 8, "expected": (empty, [0] * 8)}
    ones = np.ones((512, 2))
    yield {
        "grad": ones,
        "x": ones,
        "weight": [1, 1],
        "eps": 0.0,
        "dtype": "bfloat16",
        "expected": (0 * ones, [512, 512]),
    }
    yield from extreme_rows_with_grad()
