"""The oracle of fused_add_rms_norm_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import extreme_rows_with_grad, mean, root_mean_square

Gradients = tuple[np.ndarray, np.ndarray, np.ndarray]


def _gradients(
    grad: np.ndarray,
    passed: np.ndarray,
    total: np.ndarray,
    weight: np.ndarray,
    eps: float,
    sign: int,
) -> Gradients:
    root = root_mean_square(total, eps)
    unit = total / root
    both = (grad * weight + sign * unit * mean(grad * unit * weight)) / root + passed
    of_weight = (grad * unit).sum(axis=tuple(range(total.ndim - 1)))
    return both.astype(np.float64), both.astype(np.float64), of_weight.astype(np.float64)


def reference(
    grad_new_x: np.ndarray,
    grad_new_residual: np.ndarray,
    new_residual: np.ndarray,
    weight: np.ndarray,
    eps: float,
) -> Gradients:
    return _gradients(grad_new_x, grad_new_residual, new_residual, weight, eps, -1)


def magnitude(
    grad_new_x: np.ndarray,
    grad_new_residual: np.ndarray,
    new_residual: np.ndarray,
    weight: np.ndarray,
    eps: float,
    smallest_normal: float,
) -> Gradients:
    """The terms cancel, and a denormal one is no more precise than the smallest normal one."""
    floor = np.abs(grad_new_residual) + smallest_normal / root_mean_square(new_residual, eps)
    return _gradients(np.abs(grad_new_x), floor, np.abs(new_residual), np.abs(weight), eps, 1)


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    return {"eps": float(rng.choice([1e-6, 0.25]))}


def samples() -> Iterator[dict[str, Any]]:
    for call in extreme_rows_with_grad():
        yield call | {
            "grad_new_x": call["grad"],
            "grad_new_residual": 0 * call["grad"],
            "new_residual": call["x"],
        }
