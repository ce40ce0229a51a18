"""The oracle of layer_norm."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import extreme_rows

from .shared import drawn_eps, or_else, standardised, uncertainty

arguments = drawn_eps


def reference(
    x: np.ndarray, weight: np.ndarray | None, bias: np.ndarray | None, eps: float
) -> np.ndarray:
    unit, _ = standardised(x, eps)
    return np.asarray(unit * or_else(weight, 1) + or_else(bias, 0), dtype=np.float64)


def magnitude(
    x: np.ndarray,
    weight: np.ndarray | None,
    bias: np.ndarray | None,
    eps: float,
    smallest_normal: float,
) -> np.ndarray:
    """The bias may cancel the rest."""
    size = uncertainty(*standardised(x, eps), smallest_normal)
    return np.asarray(size * np.abs(or_else(weight, 1)) + np.abs(or_else(bias, 0)), np.float64)


def _plain(x: list[float], **others: Any) -> dict[str, Any]:
    return {"x": x, "weight": None, "bias": None, **others}


def samples() -> Iterator[dict[str, Any]]:
    yield {"x": [1, 5], "weight": [2, 3], "bias": [10, 20], "eps": 0.0, "expected": [8, 23]}
    yield {"x": [1, 5], "weight": [2, 3], "bias": None, "eps": 0.0, "expected": [-2, 3]}
    yield {"x": [1, 5], "weight": None, "bias": [10, 20], "eps": 0.0, "expected": [9, 21]}
    # The mean lies halfway between two neighbouring numbers of the dtype.
    yield _plain([2**23, 2**23 + 1] * 20, eps=0.0, expected=[-1, 1] * 20)
    yield _plain([-(2**23) - 1, -(2**23)] * 20, eps=0.0, expected=[-1, 1] * 20)
    yield _plain([2**52, 2**52 + 1] * 20, eps=0.0, dtype="float64", expected=[-1, 1] * 20)
    yield _plain([1000.1] * 77, expected=[0] * 77)
    yield _plain([7, 7], eps=0.0, expected=[np.nan] * 2)
    # The squares overflow, though those of the deviations do not.
    yield _plain([2**70 - 2**50, 2**70 + 2**50], expected=[-1, 1])
    # The squares overflow float16.
    yield _plain([-300, 300] * 4, dtype="float16", expected=[-1, 1] * 4)
    yield _plain([3e38, 2e38], expected=[1, -1])
    yield _plain([3e38] * 5, expected=[0] * 5)
    yield _plain([3e-30, 2e-30], eps=0.0, expected=[1, -1])
    yield from (call | {"bias": None} for call in extreme_rows())
