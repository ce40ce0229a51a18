"""The oracle of quantized_linear."""

from collections.abc import Iterator
from typing import Any

import numpy as np

BLOCK = 32


def _integers(weight: np.ndarray, k: int) -> np.ndarray:
    """[N, K]."""
    codes, half = weight.astype(np.int16) % 256, 128
    if weight.ndim == 3:
        pairs = np.stack([codes % 16, codes // 16], axis=-1)
        codes, half = pairs.reshape(len(weight), weight.shape[1] * BLOCK)[:, :k], 8
    return codes - half if weight.dtype == np.uint8 else (codes + half) % (2 * half) - half


def _dequantised(weight: np.ndarray, scales: np.ndarray, k: int) -> np.ndarray:
    blocks, groups = -(-k // BLOCK), max(scales.shape[1], 1)
    return np.asarray(_integers(weight, k) * scales[:, np.arange(k) // BLOCK * groups // blocks])


def _rounded(x: np.ndarray) -> np.ndarray:
    """Each block of 32 becomes whole multiples of its step: its largest magnitude over 127.

    Both divisions are in float32, and a tie goes to the even multiple. A block whose step is
    subnormal becomes zeros, and one that is not finite becomes NaN.
    """
    k = x.shape[-1]
    padded = np.pad(x.astype(np.float32), [(0, 0)] * (x.ndim - 1) + [(0, -k % BLOCK)])
    blocks = padded.reshape(*x.shape[:-1], padded.shape[-1] // BLOCK, BLOCK)
    step = np.abs(blocks).max(axis=-1, keepdims=True) / np.float32(127)
    with np.errstate(all="ignore"):
        multiples = np.rint(blocks / step).astype(np.float64) * step
    return np.where(step < np.finfo(np.float32).tiny, 0, multiples).reshape(padded.shape)[..., :k]


def reference(
    x: np.ndarray, weight: np.ndarray, scales: np.ndarray, bias: np.ndarray | None
) -> np.ndarray:
    product = _rounded(x) @ _dequantised(weight, scales, x.shape[-1]).T
    return np.asarray(product if bias is None else product + bias)


def magnitude(
    x: np.ndarray,
    weight: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray | None,
    smallest_normal: float,
) -> np.ndarray:
    """The terms cancel, and a subnormal product of scales is no more precise than a normal one."""
    k = x.shape[-1]
    terms = np.abs(_rounded(x)) @ np.abs(_dequantised(weight, scales, k)).T
    return np.asarray(terms + (0 if bias is None else np.abs(bias)) + k * 2**14 * smallest_normal)


def arguments(scales: np.ndarray) -> dict[str, Any]:
    """An infinite scale gives an infinity or NaN, and which is left open."""
    return {"scales": np.where(np.isinf(scales), np.nan, scales)}


def samples() -> Iterator[dict[str, Any]]:
    # The step is 1, so 2.5 becomes 2 and 3.5 becomes 4.
    x = [[127, 2.5, 3.5]]
    weight = np.array([[1, 10, -100]], np.int8)
    yield {"x": x, "weight": weight, "scales": [[0.5]], "bias": [1], "expected": [[-125.5]]}
    nibbles = np.zeros((1, 1, 16), np.int8)
    nibbles[0, 0, :2] = 0x71, 0x08  # 1, 7 and -8
    yield {"x": x, "weight": nibbles, "scales": [[2]], "expected": [[218]]}
    rng = np.random.default_rng(0)
    for rows in (1, 2, 3, 13):
        # The largest sums, which must not saturate in 16 bits.
        for sign in (127, -127):
            call = {"x": np.full((rows, 64), sign), "scales": np.ones((1, 2))}
            for weight, value in [
                (np.full((1, 64), -128, np.int8), -128),
                (np.full((1, 64), 127, np.int8), 127),
                (np.full((1, 2, 16), 0x77, np.int8), 7),
            ]:
                yield call | {"weight": weight, "expected": np.full((rows, 1), 64 * sign * value)}
        # Groups of several blocks, which straddle the vectors of scales.
        for k, groups in [(1056, 11), (1280, 10), (1100, 1), (1100, 35)]:
            for shape in [(37, k), (37, -(-k // BLOCK), 16)]:
                yield {
                    "x": rng.standard_normal((rows, k)),
                    "weight": rng.integers(-128, 128, shape, np.int8),
                    "scales": rng.standard_normal((37, groups)),
                    "bias": rng.standard_normal(37),
                }
    # Whole tiles of CUDA's, and one more row and column.
    for side in (64, 65):
        weight = rng.integers(-128, 128, (side + 64, 40), np.int8)
        scales = rng.random((side + 64, 1))
        yield {"x": rng.standard_normal((side, 40)), "weight": weight, "scales": scales}
    # Terms of one sign round the worst.
    weight = rng.integers(0, 128, (20, 8192), np.int8)
    yield {"x": rng.random((5, 8192)), "weight": weight, "scales": rng.random((20, 256))}
    # Steps on both sides of the smallest normal number.
    tiny = 127 * 2.0 ** np.arange(-128, -123)[:, None] * np.ones(BLOCK)
    ones = np.ones((1, BLOCK), np.int8)
    yield {"x": tiny, "weight": ones, "scales": np.full((1, 1), 2.0**100, np.float32)}
    # A NaN among one row's scales stays out of the row before it.
    scales = rng.random((40, 3))
    scales[::5, 0] = np.nan
    weight = rng.integers(-128, 128, (40, 3, 16), np.int8)
    yield {"x": rng.standard_normal((1, 96)), "weight": weight, "scales": scales}
    # More columns than a thread holds at a time.
    weight = rng.integers(-128, 128, (9000, 3), np.int8)
    yield {"x": rng.standard_normal((2, 3)), "weight": weight, "scales": rng.random((9000, 1))}
    # Several bands of rows.
    weight = rng.integers(-128, 128, (40, 40), np.int8)
    yield {"x": rng.standard_normal((1200, 40)), "weight": weight, "scales": rng.random((40, 2))}
