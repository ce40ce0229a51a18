"""The oracle of cross_entropy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import below_peak, drawn_targets, large_cases, one_hot

arguments = drawn_targets


def _losses(logits: np.ndarray, target: np.ndarray) -> np.ndarray:
    rows = below_peak(logits)
    picked = rows.sum(axis=-1, where=one_hot(target, rows.shape[-1]))
    return np.asarray(np.log(np.exp(rows).sum(axis=-1)) - picked)


def _reduced(losses: np.ndarray, counts: np.ndarray, reduction: str) -> np.ndarray:
    losses = np.where(counts, losses, 0)
    if reduction != "none":
        losses = losses.sum() / (counts.sum() if reduction == "mean" else 1)
    return np.asarray(losses, dtype=np.float64)


def reference(
    logits: np.ndarray, target: np.ndarray, ignore_index: int, reduction: str
) -> np.ndarray:
    return _reduced(_losses(logits, target), target != ignore_index, reduction)


def magnitude(target: np.ndarray, ignore_index: int, reduction: str) -> np.ndarray:
    """The logarithm turns the relative error of a row's sum into an absolute one, as in torch."""
    return _reduced(np.ones(target.shape), target != ignore_index, reduction)


def samples() -> Iterator[dict[str, Any]]:
    two = np.log(2)
    logits = [[0, 0], [np.nan, 1], [0, -1000]]
    for reduction, expected in (
        ("none", [two, 0, 1000]),
        ("sum", two + 1000),
        ("mean", two / 2 + 500),
    ):
        yield {
            "logits": logits,
            "target": [0, -100, 1],
            "reduction": reduction,
            "expected": expected,
        }
    for reduction, expected in (("sum", 0), ("mean", np.nan)):
        yield {"logits": logits, "target": [-100] * 3, "reduction": reduction, "expected": expected}
        nothing = {"logits": np.zeros((0, 5)), "target": np.zeros(0, np.int64)}
        yield {**nothing, "reduction": reduction, "expected": expected}
    masked = [-np.inf] * 8192
    yield {"logits": [*masked, -500], "target": 8192, "expected": 0}
    yield {"logits": [0, *masked], "target": 1, "expected": np.inf}
    yield {"logits": masked, "target": 1, "expected": np.nan}
    yield {"logits": [np.nan, *masked, 0], "target": 8193, "expected": np.nan}
    yield {"logits": [1e30, 1e30, -3e38], "target": 0, "expected": two}
    # bfloat16 can count neither this many classes nor this many positions.
    ones = {"logits": np.ones((512, 512)), "target": [7] * 512}
    yield {**ones, "dtype": "bfloat16", "expected": 9 * two}
    yield from ({**case, "reduction": "none"} for case in large_cases())
