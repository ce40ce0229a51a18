"""The oracle of gaussian_noise."""

import functools
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from opwright.testing.tensors import uniform


@functools.lru_cache(maxsize=512)  # the three functions below ask for the same numbers
def _quantiles(seed: int, shape: tuple[int, ...], draws: int) -> np.ndarray:
    shares = np.dstack([uniform(seed, shape, draw) for draw in range(draws)]) + 2.0**-25
    quantiles = map(NormalDist().inv_cdf, shares.ravel().tolist())
    return np.fromiter(quantiles, float).reshape(shares.shape)


def _normal(x: np.ndarray, seed: np.ndarray, per_channel: bool) -> np.ndarray:
    return _quantiles(int(seed), x.shape[:2], x.shape[2] if per_channel else 1)


def reference(
    x: np.ndarray, seed: np.ndarray, sigma: float, mean: float, per_channel: bool
) -> np.ndarray:
    noisy = np.asarray(x + (mean + sigma * _normal(x, seed, per_channel)))
    return noisy if x.dtype == np.float32 else noisy.clip(0, 255).round().astype(np.uint8)


def magnitude(
    x: np.ndarray, seed: np.ndarray, sigma: float, mean: float, per_channel: bool
) -> np.ndarray:
    noise = abs(mean) + sigma * abs(_normal(x, seed, per_channel))
    return np.asarray(np.broadcast_to(noise, x.shape))


def must_equal(
    x: np.ndarray, seed: np.ndarray, sigma: float, mean: float, per_channel: bool
) -> bool:
    """In uint8, unless a sum is so near a half that float32 could round it the other way."""
    from_half = abs((mean + sigma * _normal(x, seed, per_channel)) % 1 - 0.5)
    return bool(x.dtype == np.uint8 and from_half.min() > 2**-15 * (1 + sigma + abs(mean)))


def samples() -> Iterator[dict[str, Any]]:
    # The first block of seed 0 gives 0.399, 0.881, 0.736 and 0.605.
    grey = np.full((1, 4), 128, np.uint8)
    yield {"x": grey, "seed": 0, "sigma": 100.0, "expected": [[102, 246, 191, 155]]}
    for per_channel in (False, True):
        for mean in (-3.0, 0.75):
            x = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
            yield {"x": x, "seed": 1, "sigma": 0.0, "mean": mean, "per_channel": per_channel}
    yield {"x": np.zeros((64, 512, 3), np.float32), "seed": -1, "sigma": 1.0}
