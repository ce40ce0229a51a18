"""What the oracles of matmul and of its backward operator have in common."""

import numpy as np


def product(a: np.ndarray, b: np.ndarray, dtype: str) -> np.ndarray:
    """For float64, with more bits than that has: in long double, or where that is too slow, with
    each factor split so that the products of the high parts are summed without rounding."""
    if dtype != "float64":
        return np.matmul(a, b)
    if a.size * b.size < 2**34:
        return np.matmul(a.astype(np.longdouble), b.astype(np.longdouble))
    high_a, high_b = _high_bits(a), _high_bits(b)
    return np.matmul(high_a, high_b) + (np.matmul(high_a, b - high_b) + np.matmul(a - high_a, b))


def _high_bits(x: np.ndarray) -> np.ndarray:
    unit = np.ldexp(1.0, np.frexp(np.abs(x).max())[1] - 18)
    return np.rint(x / unit) * unit
