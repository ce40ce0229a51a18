"""Random elements for test tensors."""

import numpy as np

from opwright.contract.dtypes import DTYPES
from opwright.testing.numerics import FLOAT_FORMATS, quantise

FLAVOURS = ("normal", "spread", "offset", "zeros", "denormal", "nan", "inf")


def _integers(
    rng: np.random.Generator, shape: tuple[int, ...], dtype: str, flavour: str
) -> np.ndarray:
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if flavour == "normal":
        return np.asarray(rng.integers(low, high, shape, dtype=np.dtype(dtype), endpoint=True))
    edges = np.array([low, high, 0, 1, max(low, -1), high - 1], dtype=dtype)
    return np.asarray(edges[rng.integers(0, 2 if flavour == "spread" else len(edges), shape)])


def draw(
    rng: np.random.Generator, shape: tuple[int, ...], dtype: str, flavour: str = "normal"
) -> np.ndarray:
    if not DTYPES[dtype].floating:
        return _integers(rng, shape, dtype, flavour)
    values = np.asarray(rng.standard_normal(shape))
    flat = values.reshape(-1)
    if flavour == "spread":
        flat *= 10.0 ** rng.uniform(-3, 3, flat.size)
    elif flavour == "offset":
        flat += rng.choice([-200, 200])
    elif flavour == "zeros":
        flat[rng.random(flat.size) < 0.7] *= 0
    elif flavour == "denormal":
        flat[rng.random(flat.size) < 0.7] *= 2.0 ** (FLOAT_FORMATS[dtype][1] - 3)
    elif flavour in ("nan", "inf") and flat.size:
        # Few enough to leave some rows ordinary. The last element is in every loop's tail.
        places = [*rng.integers(0, flat.size, 2), flat.size - 1]
        flat[places] = np.nan if flavour == "nan" else rng.choice([np.inf, -np.inf], 3)
    return quantise(values, dtype)
