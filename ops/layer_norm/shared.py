"""What layer_norm's oracles have in common."""

import numpy as np

from opwright.testing.tensors import mean, root_mean_square


def standardised(x: np.ndarray, eps: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and what they were divided by. The second centring removes the first's rounding."""
    x = x.astype(np.longdouble)
    centred = x - mean(x)
    centred -= mean(centred)
    root = root_mean_square(centred, eps)
    return centred / root, root


def or_else(tensor: np.ndarray | None, default: float) -> np.ndarray:
    return np.asarray(default) if tensor is None else tensor


def uncertainty(unit: np.ndarray, root: np.ndarray, smallest_normal: float) -> np.ndarray:
    """The scale of a standardised value's error. The mean is known to a rounding of the typical
    deviation, however large it is itself. A denormal is no more precise than the smallest normal
    number."""
    floor = smallest_normal / np.clip(root, smallest_normal**0.5, 1)
    return np.abs(unit) + mean(np.abs(unit)) + floor


def drawn_eps(rng: np.random.Generator) -> dict[str, float]:
    return {"eps": float(rng.choice([1e-5, 1e-12, 0.25]))}
