"""What `adaptive_threshold` is timed against. OpenCV takes one channel, and gets them split."""

import math

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each


def opencv(
    x: np.ndarray,
    ksize: int,
    offset: float,
    method: str,
    max_value: int,
    invert: bool,
    layout: str | None,
) -> Call:
    import cv2

    planes = [plane for image in arrays(x, layout) for plane in cv2.split(image)]
    settings = (max_value, int(method == "gaussian"), int(invert), ksize, offset)
    return on_each(lambda plane: cv2.adaptiveThreshold(plane, *settings), planes)


def torch_saved(x: Tensor, ksize: int, method: str) -> dict[str, Tensor]:
    import torch

    if method == "mean":
        return {"weights": torch.full((ksize,), 1 / ksize, device=x.device)}
    if ksize < 11:
        raise NotImplementedError("OpenCV's smaller Gaussians are tables")
    distances = torch.arange(ksize, device=x.device) - ksize // 2
    return {"weights": torch.softmax(-0.5 * (distances / (0.15 * ksize + 0.35)) ** 2, 0)}


def torch_eager(
    x: Tensor, weights: Tensor, offset: float, max_value: int, invert: bool, layout: str | None
) -> Tensor:
    """A depthwise convolution along each axis, in float32."""
    from torch.nn import functional

    images = as_nchw(x, layout).float()
    channels = images.shape[1]
    means = functional.pad(images, [len(weights) // 2] * 4, mode="replicate")
    for axis in (weights[None], weights[:, None]):
        means = functional.conv2d(means, axis.repeat(channels, 1, 1, 1), groups=channels)
    excess = images - means.round()
    chosen = excess <= -math.floor(offset) if invert else excess > -math.ceil(offset)
    return from_nchw(chosen.to(x.dtype) * max_value, x, layout)
