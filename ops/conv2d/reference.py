"""The oracle of conv2d: for each tap, a matrix product with a slice of the padded image."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import (
    Pair,
    fitting_arguments,
    grouped,
    layer_samples,
    padded,
    result_size,
    windows,
)

LONGEST = 65


def reference(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray | None,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
) -> np.ndarray:
    outputs, taps = len(weight), weight.shape[2:]
    size = result_size(x.shape[-2:], taps, stride, padding, dilation)
    images = padded(grouped(x, groups), padding)
    filters = weight.reshape(groups, outputs // groups, *weight.shape[1:])
    total = np.zeros((len(images), groups, outputs // groups, size[0] * size[1]))
    for tap, window in windows(taps, size, stride, dilation):
        total += filters[tap].copy() @ images[window].reshape(*images.shape[:3], total.shape[-1])
    result = total.reshape(*x.shape[:-3], outputs, *size)
    return result if bias is None else result + bias[:, None, None]


def magnitude(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray | None,
    dtype: str,
    smallest_normal: float,
    **attributes: Any,
) -> np.ndarray:
    """The terms cancel, so errors are measured against the sum of their sizes. A denormal term is
    no more precise than the smallest normal one."""
    sizes = reference(abs(x), abs(weight), None if bias is None else abs(bias), **attributes)
    return sizes + weight[:1].size * smallest_normal


def arguments(
    rng: np.random.Generator,
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray | None,
    keep_shapes: bool,
) -> dict[str, Any]:
    return {} if keep_shapes else fitting_arguments(rng, x=x, weight=weight, bias=bias)


def samples() -> Iterator[dict[str, Any]]:
    ramp = np.arange(1.0, 10).reshape(1, 3, 3)
    corners = np.array([[[[1.0, 10], [100, 1000]]]])
    yield {
        "x": ramp,
        "weight": corners,
        "bias": [0.5],
        "expected": [[[5421.5, 6532.5], [8754.5, 9865.5]]],
    }
    yield {"x": ramp, "weight": corners, "dilation": 2, "expected": [[[9731]]]}
    yield {
        "x": ramp,
        "weight": corners,
        "stride": 2,
        "padding": (1, 0),
        "expected": [[[2100], [8754]]],
    }
    # The padding is zeros, and zero times infinity is NaN.
    yield {
        "x": [[[1]]],
        "weight": [[[[np.inf]]]],
        "padding": (0, 1),
        "expected": [[[np.nan, np.inf, np.nan]]],
    }
    # The sum is beyond what bfloat16 can count to.
    yield {
        "x": np.ones((32, 4, 4)),
        "weight": np.ones((1, 32, 4, 4)),
        "dtype": "bfloat16",
        "expected": [[[512]]],
    }
    yield {
        "x": np.ones((0, 1, 2)),
        "weight": np.ones((1, 0, 1, 1)),
        "bias": [3],
        "expected": [[[3, 3]]],
    }
    yield from layer_samples("x", "weight")
