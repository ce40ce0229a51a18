"""What the norms' oracles have in common. rms_norm's shared.py is a link to this file."""

from collections.abc import Iterator
from typing import Any

import numpy as np


def mean(x: np.ndarray) -> np.ndarray:
    return np.asarray(x.sum(axis=-1, keepdims=True) / x.shape[-1])


def standardised(x: np.ndarray, eps: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and what they were divided by. The second centring removes the first's rounding."""
    x = x.astype(np.longdouble)  # which holds the square of any float64
    centred = x - mean(x)
    centred -= mean(centred)
    root = np.sqrt(mean(centred * centred) + eps)
    return centred / root, root


def or_else(tensor: np.ndarray | None, default: float) -> np.ndarray:
    return np.asarray(default) if tensor is None else tensor


def extreme_rows() -> Iterator[dict[str, Any]]:
    """Rows of every size, whose squares overflow or underflow, beside ordinary ones."""
    rng = np.random.default_rng(0)
    for dtype in ("float32", "float64"):
        limits = np.finfo(dtype)
        exponents = np.linspace(limits.minexp - limits.nmant + 3, limits.maxexp - 1, 40)
        sizes = 2.0 ** rng.permutation(exponents)[:, None]
        for length, eps in ((3, 0.0), (77, 0.0), (77, 1e-5), (300, 64 * float(limits.tiny))):
            x = sizes * rng.uniform(-1, 1, (len(sizes), length))
            call = {"weight": rng.standard_normal(length), "eps": eps, "dtype": dtype}
            yield call | {"x": x}
            yield call | {"x": x / 64 + sizes}
            yield call | {"x": x[:, :1].repeat(length, axis=1)}
    # Constant rows, long enough for the first mean to be off by several units, whose product
    # with this scale rounds.
    x = 1e12 * rng.uniform(1, 2, (20, 1)).repeat(1000, axis=1)
    yield {"x": x, "weight": np.ones(1000), "eps": 3e-5}
