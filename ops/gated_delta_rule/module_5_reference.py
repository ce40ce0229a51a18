"""The oracle of the scan."""

import numpy as np


def reference(
    queries: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    since_start: np.ndarray,
    between: np.ndarray,
    solver: np.ndarray,
    state: np.ndarray | None,
    K: int,
    V: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    carried = np.zeros((*keys.shape[:2], keys.shape[-1], values.shape[-1]))
    carried[..., :K, :V] = 0 if state is None else state
    recalled, updates = np.empty_like(values), np.empty_like(values)
    for n in range(keys.shape[2]):
        kept, to_end = np.exp(since_start[:, :, n, :, None]), np.exp(between[:, :, n, -1, :, None])
        recalled[:, :, n] = kept * (queries[:, :, n] @ carried)
        updates[:, :, n] = solver[:, :, n] @ (values[:, :, n] - kept * (keys[:, :, n] @ carried))
        carried = kept[:, :, -1:] * carried + keys[:, :, n].mT @ (to_end * updates[:, :, n])
    return recalled, updates, carried[..., :K, :V]
