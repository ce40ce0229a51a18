"""The oracle of rms_norm_backward."""

import numpy as np

from .shared import SMALLEST, root, row_mean


def reference(grad: np.ndarray, x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    given, unit = grad * (1 + weight), x / root(x)
    return (given - unit * row_mean(given * unit)) / root(x)


def magnitude(grad: np.ndarray, x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The terms cancel, so errors are measured against the sum of their sizes."""
    given, unit = np.abs(grad * (1 + weight)), np.abs(x) / root(x)
    return (given + unit * row_mean(given * unit) + SMALLEST) / root(x)
