"""The oracle of the solver."""

import numpy as np


def reference(overlaps: np.ndarray, rates: np.ndarray, BT: int) -> np.ndarray:
    return np.linalg.inv(np.eye(BT) + overlaps) * rates[..., None, :]
