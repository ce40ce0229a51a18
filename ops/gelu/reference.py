"""The oracle of gelu."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.tensors import sigmoid

from .shared import logit, normal_cdf


def reference(x: np.ndarray, approximate: str) -> np.ndarray:
    x = x.astype(np.longdouble)
    share = sigmoid(logit(x)) if approximate == "tanh" else normal_cdf(x)
    return np.asarray(x * share, dtype=np.float64)


def magnitude(x: np.ndarray, approximate: str) -> np.ndarray | float:
    """The logit is rounded, and in the negative tail the sigmoid makes that a relative error."""
    if approximate == "none":
        return 0.0
    return np.asarray(np.abs(reference(x, approximate)) * np.maximum(-logit(x), 1))


def samples() -> Iterator[dict[str, Any]]:
    # 1 + erf(x / sqrt(2)) is zero at -10, even in float64.
    yield {
        "x": [-10, 1],
        "dtype": "float64",
        "expected": [-7.619853024160526e-23, 0.8413447460685429],
    }
    for approximate in ("none", "tanh"):
        x, expected = [0, 3e38, -3e38, np.inf, -np.inf], [0, 3e38, 0, np.inf, np.nan]
        yield {"x": x, "approximate": approximate, "expected": expected}
    for approximate, lowest in (("none", -40), ("tanh", -23)):
        for dtype in ("float32", "float64", "float16", "bfloat16"):
            ramp = np.linspace(lowest, 9, 1500)
            yield {"x": ramp, "approximate": approximate, "dtype": dtype}
