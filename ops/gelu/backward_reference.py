"""The oracle of gelu_backward."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import sigmoid

from .shared import CUBIC, LINEAR, density, logit, normal_cdf


def _terms(x: np.ndarray, approximate: str) -> tuple[np.ndarray, np.ndarray]:
    """The two terms of the product rule."""
    x = x.astype(np.longdouble)
    if approximate == "none":
        return normal_cdf(x), x * density(x)
    share = sigmoid(logit(x))
    return share, x * share * sigmoid(-logit(x)) * (LINEAR + 3 * CUBIC * x * x)


def reference(grad: np.ndarray, x: np.ndarray, approximate: str) -> np.ndarray:
    share, change = _terms(x, approximate)
    return np.asarray(grad * (share + change), dtype=np.float64)


def magnitude(
    grad: np.ndarray, x: np.ndarray, approximate: str, smallest_normal: float
) -> np.ndarray:
    """The terms cancel near -0.75, so errors are measured against the sum of their sizes. A
    denormal factor is no more precise than the smallest normal one, and is then scaled up. The
    logit is rounded, and in the negative tail the sigmoid turns that error into a relative one."""
    share, change = _terms(x, approximate)
    size = share + np.abs(change)
    growth = np.clip(-logit(x) if approximate == "tanh" else -x, 1, 750)
    if approximate == "tanh":
        size = size * growth
    return np.asarray((size + smallest_normal * growth) * np.abs(grad))


def samples() -> Iterator[dict[str, Any]]:
    for approximate in ("none", "tanh"):
        x = [0, 3e38, -3e38]
        yield {"grad": [2], "x": x, "approximate": approximate, "expected": [1, 2, 0]}
    for approximate, lowest in (("none", -40), ("tanh", -23)):
        for dtype in ("float32", "float64", "float16", "bfloat16"):
            ramp = np.linspace(lowest, 9, 1500)
            yield {"grad": [3], "x": ramp, "approximate": approximate, "dtype": dtype}
