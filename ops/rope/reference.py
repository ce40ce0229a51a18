"""The oracle of rope."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import fewer_heads, over_heads, projected, rotate_half

LONGEST = 129

arguments = fewer_heads


def reference(x: np.ndarray, cos: np.ndarray, sin: np.ndarray) -> np.ndarray:
    return np.asarray(x * over_heads(cos) + rotate_half(x) * over_heads(sin), dtype=np.float64)


def magnitude(x: np.ndarray, cos: np.ndarray, sin: np.ndarray) -> np.ndarray:
    """The two terms may cancel, so errors are measured against the sum of their sizes."""
    terms = np.abs(x * over_heads(cos)) + np.abs(rotate_half(x) * over_heads(sin))
    return np.asarray(terms, dtype=np.float64)


def samples() -> Iterator[dict[str, Any]]:
    yield {
        "x": [[[[1, 2, 3, 4]]]],
        "cos": [[1, 2, 3, 4]],
        "sin": [[10, 20, 30, 40]],
        "expected": [[[[-29, -76, 39, 96]]]],
    }
    # A table of three dimensions starts with the batch, even if there are as many heads.
    yield {
        "x": np.ones((2, 2, 1, 2)),
        "cos": [[[1, 1]], [[2, 2]]],
        "sin": np.zeros((1, 1, 2)),
        "expected": [[[[1, 1]]] * 2, [[[2, 2]]] * 2],
    }
    cos, sin = np.random.default_rng(0).standard_normal((2, 2, 70, 64))
    yield {"x": projected((2, 5, 70, 64), 1), "cos": cos, "sin": sin}
    # Row-major, with positions for more than one run and a part of another.
    yield {"x": np.random.default_rng(1).standard_normal((2, 2, 70, 64)), "cos": cos, "sin": sin}
