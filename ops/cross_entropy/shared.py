"""What cross_entropy's oracles and peers have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def class_axis(logits: Any) -> int:
    return int(logits.ndim > 1)


def below_peak(logits: np.ndarray) -> np.ndarray:
    """In NumPy's longest floats, and with the classes last."""
    rows = np.moveaxis(logits, class_axis(logits), -1).astype(np.longdouble, order="C")
    return np.asarray(rows - rows.max(axis=-1, keepdims=True, initial=-np.inf))


def one_hot(target: np.ndarray, classes: int) -> np.ndarray:
    return np.asarray(target[..., None] == np.arange(classes))


def any_targets(rng: np.random.Generator, logits: Any, target: Any) -> dict[str, np.ndarray]:
    classes = max(logits.shape[class_axis(logits)], 1)
    return {"target": np.asarray(rng.integers(classes, size=tuple(target.shape)))}


def drawn_targets(
    rng: np.random.Generator, logits: np.ndarray, target: np.ndarray
) -> dict[str, Any]:
    """Valid classes, of which some are ignored. The first counts if it can, so that means exist."""
    classes = logits.shape[class_axis(logits)]
    ignore_index = int(rng.choice([-100, 1, classes]))
    drawn = any_targets(rng, logits, target)["target"]
    drawn[rng.random(drawn.shape) < 0.2] = ignore_index
    drawn.flat[:1] = 0
    return {
        "target": drawn if classes else np.full_like(drawn, ignore_index),
        "ignore_index": ignore_index,
    }


def large_cases() -> Iterator[dict[str, Any]]:
    """Rows of several blocks, and many positions, along memory and across it."""
    rng = np.random.default_rng(0)
    for positions, classes in ((4, 17001), (50, 4100), (700, 40), (1100, 21)):
        for order in ("C", "F"):
            logits = np.array(
                3 * rng.standard_normal((positions, classes)), np.float32, order=order
            )
            target = rng.integers(classes, size=positions)
            target[:4] = classes - 1, min(2048, classes // 2), -100, 0
            yield {"logits": logits, "target": target}
