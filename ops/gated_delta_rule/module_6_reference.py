"""The oracle of the output."""

import numpy as np


def reference(
    scores: np.ndarray, updates: np.ndarray, recalled: np.ndarray, S: int, V: int
) -> np.ndarray:
    batch, heads, chunks, length, width = updates.shape
    by_head = (recalled + scores @ updates).reshape(batch, heads, chunks * length, width)
    return by_head[:, :, :S, :V].swapaxes(1, 2)
