"""The oracle for `normalize`: the formula, in NumPy's float32."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np


def reference(x: np.ndarray, mean: Sequence[float], std: Sequence[float]) -> np.ndarray:
    """Normalizes one [H, W, C] image."""
    return (x.astype(np.float32) - np.array(mean, np.float32)) / np.array(std, np.float32)


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    """Draws one number for all channels of an [H, W, C] image, or one for each."""

    def numbers() -> list[float]:
        count = x.shape[2] if rng.random() < 0.8 else 1
        return list(map(float, rng.choice([-1, 1, 1], count) * 10 ** rng.uniform(-2, 3, count)))

    return {"mean": numbers(), "std": numbers()}


def samples() -> Iterator[dict[str, Any]]:
    yield {
        "x": np.array([[[0, 128, 255]]], np.uint8),
        "mean": (1.0, 128.0, 55.0),
        "std": (2.0, 3.0, -100.0),
        "expected": np.array([[[-0.5, 0, -2]]], np.float32),
    }
    # Multiplying by a reciprocal gets some of these wrong.
    levels = np.arange(256, dtype=np.uint8).repeat(3).reshape(4, 64, 3)
    yield {"x": levels, "mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
    # Quotients that overflow, and that are denormal.
    powers = (10.0 ** np.arange(-36, 36)).astype(np.float32).reshape(1, 72, 1)
    for std in (1e-18, 1e18):
        yield {"x": powers, "mean": (0.0,), "std": (std,)}
