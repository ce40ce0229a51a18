"""What the modules' references share."""

import numpy as np


def padded(x: np.ndarray, axis: int, length: int) -> np.ndarray:
    widths = [(0, 0)] * x.ndim
    widths[axis] = (0, length - x.shape[axis])
    return np.pad(x, widths)


def chunked(x: np.ndarray, chunks: int, length: int) -> np.ndarray:
    """From [B, S, H, ...] to [B, H, N, BT, ...]."""
    by_head = padded(x, 1, chunks * length).swapaxes(1, 2)
    return by_head.reshape(*by_head.shape[:2], chunks, length, *x.shape[3:])
