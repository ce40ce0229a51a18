"""The oracle of the log decays."""

import numpy as np

from .shared import chunked


def reference(g: np.ndarray, N: int, BT: int) -> tuple[np.ndarray, np.ndarray]:
    sums = chunked(np.maximum(g, -1000), N, BT).cumsum(-1)
    return sums, np.tril(sums[..., :, None] - sums[..., None, :])


def ill_conditioned(g: np.ndarray) -> dict[str, np.ndarray]:
    """After these, float32 holds a running sum to three decimals."""
    g[:, :8] = -997.3
    return {"g": g}
