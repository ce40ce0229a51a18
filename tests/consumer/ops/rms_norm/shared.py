"""What rms_norm's oracles have in common."""

import numpy as np

SMALLEST = float(np.finfo(np.float32).smallest_normal)


def row_mean(x: np.ndarray) -> np.ndarray:
    return np.sum(x, axis=-1, keepdims=True) / x.shape[-1]


def root(x: np.ndarray) -> np.ndarray:
    return np.sqrt(row_mean(x * x) + 1e-6)
