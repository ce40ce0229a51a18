"""The oracle of add_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def reference(grad: np.ndarray, operand: np.ndarray) -> np.ndarray:
    spread = np.broadcast_to(grad, np.broadcast_shapes(grad.shape, operand.shape))
    padded = (1,) * (spread.ndim - operand.ndim) + operand.shape
    axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return spread.sum(axes, dtype=np.longdouble).astype(np.float64).reshape(operand.shape)


def magnitude(grad: np.ndarray, operand: np.ndarray) -> np.ndarray:
    return reference(np.abs(grad), operand)


def arguments(rng: np.random.Generator, grad: np.ndarray, operand: np.ndarray) -> dict[str, Any]:
    """Most operands are broadcast, along any of the dimensions."""
    shape = [1 if rng.random() < 0.4 else size for size in operand.shape]
    return {"operand": np.zeros(shape[rng.integers(len(shape) + 1) // 2 :])}


def samples() -> Iterator[dict[str, Any]]:
    yield {"grad": np.ones(512), "operand": 0, "dtype": "bfloat16", "expected": 512}
    yield {"grad": np.zeros((0, 3)), "operand": [1, 2, 3], "expected": [0, 0, 0]}
    yield {"grad": [[1, 2], [3, 4]], "operand": [[0], [0]], "expected": [[3], [7]]}
    # Equal terms round the same way each time.
    yield {"grad": np.full((30_000, 3), 0.1), "operand": np.zeros(3)}
    rng = np.random.default_rng(0)
    for grad, operand in [((70, 4100), (4100,)), ((9, 5, 4100), (5, 1)), ((300, 7, 80), (7, 1))]:
        yield {"grad": rng.standard_normal(grad), "operand": np.zeros(operand)}
    # CUDA sums in groups first, and the result is not contiguous.
    many = np.random.default_rng(1).standard_normal((600, 3, 5))
    yield {"grad": many, "operand": np.zeros((3, 5), order="F")}
