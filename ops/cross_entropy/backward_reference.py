"""The oracle of cross_entropy_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import below_peak, class_axis, drawn_targets, large_cases, one_hot


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(below_peak(logits))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _scaled(rows: np.ndarray, grad: np.ndarray, counts: np.ndarray, reduction: str) -> np.ndarray:
    """Each row times the gradient of its loss, with the classes back in their place."""
    share = grad[..., None] / (counts.sum() if reduction == "mean" else 1)
    rows = np.where(counts[..., None], rows * share, 0)
    return np.moveaxis(rows, -1, class_axis(rows)).astype(np.float64)


def reference(
    grad: np.ndarray, logits: np.ndarray, target: np.ndarray, ignore_index: int, reduction: str
) -> np.ndarray:
    softmax = _softmax(logits)
    slopes = softmax - one_hot(target, softmax.shape[-1])
    return _scaled(slopes, grad, np.asarray(target != ignore_index), reduction)


def magnitude(
    grad: np.ndarray,
    logits: np.ndarray,
    target: np.ndarray,
    ignore_index: int,
    reduction: str,
    smallest_normal: float,
) -> np.ndarray:
    """The difference from the peak is rounded, and exp turns that error into a relative one. At the
    target, 1 may cancel the probability. A denormal probability is no more precise than the
    smallest normal one, and is then scaled up."""
    sizes = _softmax(logits) * np.clip(-below_peak(logits), 1, 1000) + smallest_normal
    sizes += one_hot(target, sizes.shape[-1])
    return _scaled(sizes, np.abs(grad), np.asarray(target != ignore_index), reduction)


def arguments(
    rng: np.random.Generator, grad: np.ndarray, logits: np.ndarray, target: np.ndarray
) -> dict[str, Any]:
    reduction = "none" if grad.ndim else str(rng.choice(["mean", "sum"]))
    return {**drawn_targets(rng, logits, target), "reduction": reduction}


def samples() -> Iterator[dict[str, Any]]:
    case = {"logits": [[0, 0], [np.nan, 1], [0, -np.inf]], "target": [0, -100, 1]}
    yield {**case, "grad": 4, "expected": [[-1, 1], [0, 0], [2, -2]]}
    yield {**case, "grad": 4, "reduction": "sum", "expected": [[-2, 2], [0, 0], [4, -4]]}
    yield {**case, "grad": [2, 3, 5], "reduction": "none", "expected": [[-1, 1], [0, 0], [5, -5]]}
    yield {**case, "grad": 1, "target": [-100] * 3, "expected": np.zeros((3, 2))}
    yield {"grad": 1, "logits": [-np.inf] * 8192 + [-500], "target": 8192, "expected": [0] * 8193}
    for large in large_cases():
        yield {**large, "grad": np.linspace(1, 2, len(large["target"])), "reduction": "none"}
