"""The oracle of conv2d_backward: each tap's product, differentiated."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .shared import Pair, fitting_arguments, grouped, layer_samples, padded, windows

LONGEST = 65
Gradients = tuple[np.ndarray, ...]


def reference(
    grad: np.ndarray,
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray | None,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
    need_x: bool,
    need_weight: bool,
    need_bias: bool,
) -> Gradients:
    size = grad.shape[-2:]
    images, given = padded(grouped(x, groups), padding), grouped(grad, groups)
    given = given.reshape(*given.shape[:3], size[0] * size[1])
    filters = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
    of_images, of_filters = np.zeros(images.shape), np.zeros(filters.shape)
    for tap, window in windows(weight.shape[2:], size, stride, dilation):
        read = images[window].reshape(*images.shape[:3], given.shape[-1])
        of_filters[tap] = (given @ read.swapaxes(2, 3)).sum(axis=0)
        of_images[window] += (filters[tap].swapaxes(1, 2).copy() @ given).reshape(
            *images.shape[:3], *size
        )
    down, across = (slice(p, p + n) for p, n in zip(padding, x.shape[-2:], strict=True))
    return (
        of_images[..., down, across].reshape(x.shape) if need_x else np.zeros(0),
        of_filters.reshape(weight.shape) if need_weight else np.zeros(0),
        given.sum(axis=3).sum(axis=0).ravel() if need_bias and bias is not None else np.zeros(0),
    )


def magnitude(
    grad: np.ndarray,
    x: np.ndarray,
    weight: np.ndarray,
    dtype: str,
    smallest_normal: float,
    **others: Any,
) -> Gradients:
    """The terms cancel, so errors are measured against the sum of their sizes. A denormal term is
    no more precise than the smallest normal one."""
    of_x, of_weight, of_bias = reference(abs(grad), abs(x), abs(weight), **others)
    taps, pixels = weight[:, :1].size // others["groups"], grad[..., :1, :, :].size
    return of_x + taps * smallest_normal, of_weight + pixels * smallest_normal, of_bias


def arguments(
    rng: np.random.Generator,
    grad: np.ndarray,
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray | None,
    keep_shapes: bool,
) -> dict[str, Any]:
    if keep_shapes:
        return {}
    needs = {f"need_{name}": bool(rng.random() < 0.85) for name in ("x", "weight", "bias")}
    return fitting_arguments(rng, grad=grad, x=x, weight=weight, bias=bias) | needs


def samples() -> Iterator[dict[str, Any]]:
    row = {"grad": [[[1, 10]]], "x": [[[1, 2, 3]]], "bias": [0]}
    yield row | {"weight": [[[[4, 5]]]], "expected": ([[[4, 45, 50]]], [[[[21, 32]]]], [11])}
    # The first tap never reads the last pixel.
    yield row | {
        "weight": [[[[np.inf, 5]]]],
        "expected": ([[[np.inf, np.inf, 50]]], [[[[21, 32]]]], [11]),
    }
    none = np.zeros((0, 1, 2, 2))
    yield {
        "grad": none,
        "x": none,
        "weight": [[[[1]]]],
        "bias": [1],
        "expected": (none, [[[[0]]]], [0]),
    }
    yield from layer_samples("grad", "x", "weight")
