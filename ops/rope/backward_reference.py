"""The oracle of rope_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import fewer_heads, over_heads, projected, rotate_half

LONGEST = 129

Triple = tuple[np.ndarray, np.ndarray, np.ndarray]

arguments = fewer_heads


def _summed(terms: np.ndarray, table: np.ndarray, needed: bool) -> np.ndarray:
    if not needed:
        return np.zeros(0)
    is_shared = table.ndim == 2 or len(table) == 1
    return np.asarray(terms.sum(axis=(0, 1) if is_shared else 1), np.float64).reshape(table.shape)


def reference(
    grad: np.ndarray,
    x: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
    need_cos: bool,
    need_sin: bool,
) -> Triple:
    grad = grad.astype(np.longdouble)
    return (
        (grad * over_heads(cos) - rotate_half(grad * over_heads(sin))).astype(np.float64),
        _summed(grad * x, cos, need_cos),
        _summed(grad * rotate_half(x), sin, need_sin),
    )


def magnitude(
    grad: np.ndarray,
    x: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
    need_cos: bool,
    need_sin: bool,
    smallest_normal: float,
) -> Triple:
    """The terms cancel, so errors are measured against the sum of their sizes. A denormal term is
    no more precise than the smallest normal one."""
    terms = np.abs(grad * over_heads(cos)) + np.abs(rotate_half(grad * over_heads(sin)))
    return (
        terms.astype(np.float64),
        _summed(np.abs(grad * x) + smallest_normal, cos, need_cos),
        _summed(np.abs(grad * rotate_half(x)) + smallest_normal, sin, need_sin),
    )


def samples() -> Iterator[dict[str, Any]]:
    yield {
        "grad": [[[[1, 2]]]],
        "x": [[[[3, 4]]]],
        "cos": [[5, 6]],
        "sin": [[70, 80]],
        "expected": ([[[[165, -58]]]], [[3, 8]], [[-4, 6]]),
    }
    empty, ones, zeros = np.zeros((0, 2, 3, 4)), np.ones((3, 4)), np.zeros((3, 4))
    yield {"grad": empty, "x": empty, "cos": ones, "sin": ones, "expected": (empty, zeros, zeros)}
    # Equal terms all round the same way.
    many = np.full((40, 50, 1, 2), 0.3)
    yield {"grad": many, "x": many, "cos": [[1, 1]], "sin": [[1, 1]]}
    cos, sin = np.random.default_rng(0).standard_normal((2, 2, 70, 64))
    shape = (2, 5, 70, 64)
    yield {"grad": projected(shape, 1), "x": projected(shape, 2), "cos": cos, "sin": sin[:1]}
