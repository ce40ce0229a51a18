"""The oracle of topk_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(grad_values: np.ndarray, indices: np.ndarray, length: int, dim: int) -> np.ndarray:
    shape = list(grad_values.shape or (1,))
    shape[dim] = length
    out = np.zeros(shape)
    np.put_along_axis(out, np.atleast_1d(indices), grad_values, dim)
    return out[0] if not grad_values.ndim and length == 1 else out


def arguments(
    rng: np.random.Generator, indices: np.ndarray, length: int, dim: int
) -> dict[str, Any]:
    """Distinct positions: a run of one shuffle, from a start for each row."""
    rows = np.moveaxis(np.atleast_1d(indices), dim, -1)
    runs = rows[..., :1] % max(length, 1) + np.arange(rows.shape[-1])
    chosen = rng.permutation(max(length, 1)).take(runs, mode="wrap")
    return {"indices": np.moveaxis(chosen, -1, dim).reshape(indices.shape)}


def samples() -> Iterator[dict[str, Any]]:
    yield {"grad_values": [5, 6], "indices": [2, 0], "length": 4, "expected": [6, 0, 5, 0]}
