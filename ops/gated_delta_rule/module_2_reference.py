"""The oracle of the chunks."""

import numpy as np

from .shared import chunked, padded


def reference(
    q: np.ndarray, k: np.ndarray, v: np.ndarray, beta: np.ndarray, N: int, BT: int, KP: int, VP: int
) -> tuple[np.ndarray, ...]:
    rows = (padded(q / np.sqrt(q.shape[-1]), -1, KP), padded(k, -1, KP), padded(v, -1, VP), beta)
    return tuple(chunked(x, N, BT) for x in rows)
