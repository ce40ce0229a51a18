"""What the references of tensor operators share. It uses NumPy, and no kernel."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.numerics import quantise


def mean(x: np.ndarray) -> np.ndarray:
    """Of each row. Unlike NumPy's, it does not warn of an empty one."""
    return np.asarray(x.sum(axis=-1, keepdims=True) / x.shape[-1])


def root_mean_square(x: np.ndarray, eps: float) -> np.ndarray:
    x = x.astype(np.longdouble)  # which holds the square of any float64
    return np.sqrt(mean(x * x) + eps)


def sigmoid(x: np.ndarray) -> np.ndarray:
    small = np.exp(-np.abs(x))
    return np.asarray(np.where(x < 0, small, 1) / (1 + small))


def below_peak(x: np.ndarray, dim: int) -> np.ndarray:
    return x - x.max(axis=dim, keepdims=True, initial=-np.inf)


def rounded(x: np.ndarray, dtype: str) -> np.ndarray:
    """The nearest values that `dtype` holds, for a step that the operator rounds on purpose."""
    return quantise(x, dtype)


def random_bits(seed: int, shape: tuple[int, ...], draw: int = 0) -> np.ndarray:
    """What a kernel's ow_random_bits gives at each logical index: Philox4x32-10."""
    count = int(np.prod(shape, dtype=np.int64))
    blocks, low = np.arange(-(-count // 4), dtype=np.uint64), np.uint64(2**32 - 1)
    words = [blocks & low, blocks >> np.uint64(32), 0 * blocks + np.uint64(draw), 0 * blocks]
    key = [seed % 2**32, seed % 2**64 >> 32]
    for _ in range(10):
        products = [words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)]
        highs = [product >> np.uint64(32) for product in products]
        words = [
            *(highs[1] ^ words[1] ^ np.uint64(key[0]), products[1] & low),
            *(highs[0] ^ words[3] ^ np.uint64(key[1]), products[0] & low),
        ]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return np.stack(words, axis=1).ravel()[:count].astype(np.uint32).reshape(shape)


def uniform(seed: int, shape: tuple[int, ...], draw: int = 0) -> np.ndarray:
    """Likewise for ow_uniform: from 0 to below 1, in steps of 2^-24."""
    return np.asarray(random_bits(seed, shape, draw) // 256 / 2**24)


def extreme_rows() -> Iterator[dict[str, Any]]:
    """Rows of every size, whose squares overflow or underflow, beside ordinary ones."""
    rng = np.random.default_rng(0)
    for dtype in ("float32", "float64"):
        limits = np.finfo(dtype)
        exponents = np.linspace(limits.minexp - limits.nmant + 3, limits.maxexp - 1, 40)
        sizes = 2.0 ** rng.permutation(exponents)[:, None]
        for length, eps in ((3, 0.0), (77, 0.0), (77, 1e-5), (300, 64 * float(limits.tiny))):
            x = sizes * rng.uniform(-1, 1, (len(sizes), length))
            call = {"weight": rng.standard_normal(length), "eps": eps, "dtype": dtype}
            yield call | {"x": x}
            yield call | {"x": x / 64 + sizes}
            yield call | {"x": x[:, :1].repeat(length, axis=1)}
    # Constant rows, long enough for the first mean to be off by several units, whose product
    # with this scale rounds.
    x = 1e12 * rng.uniform(1, 2, (20, 1)).repeat(1000, axis=1)
    yield {"x": x, "weight": np.ones(1000), "eps": 3e-5}


def extreme_rows_with_grad() -> Iterator[dict[str, Any]]:
    """`grad` is small enough for the gradient of the smallest rows to be finite."""
    rng = np.random.default_rng(0)
    for call in extreme_rows():
        yield call | {"grad": 2.0**-60 * rng.standard_normal(call["x"].shape)}
