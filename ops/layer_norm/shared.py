"""What layer_norm's oracles have in common."""

import numpy as np


def mean(x: np.ndarray) -> np.ndarray:
    return np.asarray(x.sum(axis=-1, keepdims=True) / x.shape[-1])


def standardised(x: np.ndarray, eps: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and what they were divided by. The second centring removes the first's rounding."""
    centred = x - mean(x)
    centred -= mean(centred)
    root = np.sqrt(mean(centred * centred) + eps)
    return centred / root, root


def or_else(tensor: np.ndarray | None, default: float) -> np.ndarray:
    return np.asarray(default) if tensor is None else tensor
