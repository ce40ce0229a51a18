"""The functions that gelu's oracles are made of, in NumPy's longest floats."""

import math

import numpy as np

_PI = np.arccos(np.longdouble(-1))
LINEAR = np.sqrt(8 / _PI)
CUBIC = LINEAR * 44715 / 10**6


def density(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-x * x / 2) / np.sqrt(2 * _PI))


def normal_cdf(x: np.ndarray) -> np.ndarray:
    """math.erfc takes a float64, whose rounding the tail magnifies. A Taylor step undoes it."""
    root = np.sqrt(np.longdouble(2))
    rounded = (-x / root).astype(np.float64)
    erfc = np.fromiter(map(math.erfc, rounded.flat), np.float64).reshape(x.shape)
    near = erfc / 2 + np.nan_to_num(x + rounded * root) * density(x)
    # Far out its result is denormal, and Laplace's continued fraction takes over.
    is_far = x < -30
    fraction = distance = -x[is_far]
    for depth in range(12, 0, -1):
        fraction = distance + depth / fraction
    result = np.array(near)
    result[is_far] = density(distance) / fraction
    return result


def logit(x: np.ndarray) -> np.ndarray:
    """(1 + tanh(u)) / 2 is the sigmoid of 2 u."""
    return np.asarray(LINEAR * x + CUBIC * x * x * x)
