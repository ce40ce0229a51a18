"""The oracle of layer_norm_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import extreme_rows_with_grad, mean

from .shared import drawn_eps, or_else, standardised, uncertainty

Triple = tuple[np.ndarray, np.ndarray, np.ndarray]

arguments = drawn_eps


def _over_rows(x: np.ndarray) -> np.ndarray:
    return np.asarray(x.sum(axis=tuple(range(x.ndim - 1))), dtype=np.float64)


def reference(grad: np.ndarray, x: np.ndarray, weight: np.ndarray | None, eps: float) -> Triple:
    grad = grad.astype(np.longdouble)
    unit, root = standardised(x, eps)
    weighted = grad * or_else(weight, 1)
    grad_x = (weighted - mean(weighted) - unit * mean(weighted * unit)) / root
    return grad_x.astype(np.float64), _over_rows(grad * unit), _over_rows(grad)


def magnitude(
    grad: np.ndarray, x: np.ndarray, weight: np.ndarray | None, eps: float, smallest_normal: float
) -> Triple:
    """The terms cancel, so errors are measured against the sum of their sizes."""
    unit, root = standardised(x, eps)
    size = uncertainty(unit, root, smallest_normal)
    weighted = np.abs(grad * or_else(weight, 1)) + smallest_normal
    grad_x = (weighted + mean(weighted) + size * mean(weighted * size)) / root
    grad_weight = _over_rows(np.abs(grad) * size + smallest_normal)
    return grad_x.astype(np.float64), grad_weight, _over_rows(np.abs(grad))


def samples() -> Iterator[dict[str, Any]]:
    empty = np.zeros((0, 8))
    yield {"grad": empty, "x": empty, "weight": [1] * 8, "expected": (empty, [0] * 8, [0] * 8)}
    # The mean lies halfway between two neighbouring float32 numbers.
    yield {
        "grad": [1, 0, 0, 0],
        "x": [2**23, 2**23 + 1] * 2,
        "weight": [1] * 4,
        "eps": 0.0,
        "expected": ([1, 0, -1, 0], [-1, 0, 0, 0], [1, 0, 0, 0]),
    }
    # A loss that is a mean gives every row the same gradient, so roundings all go the same way.
    yield {"grad": np.full((1000, 2), 0.1), "x": [[1, 3]] * 1000, "weight": [1, 1]}
    # bfloat16 cannot add up this many rows.
    ones = np.ones((512, 2))
    yield {
        "grad": ones,
        "x": ones * [1, 3],
        "weight": [1, 1],
        "eps": 0.0,
        "dtype": "bfloat16",
        "expected": (0 * ones, [-512, 512], [512, 512]),
    }
    yield from extreme_rows_with_grad()
