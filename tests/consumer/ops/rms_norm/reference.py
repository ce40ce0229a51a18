"""The oracle of rms_norm."""

import numpy as np

from .shared import SMALLEST, root


def reference(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return x / root(x) * (1 + weight)


def magnitude(weight: np.ndarray) -> np.ndarray:
    """A normalised value that is denormal is no more precise than the smallest normal one."""
    return np.abs(1 + weight) * SMALLEST
