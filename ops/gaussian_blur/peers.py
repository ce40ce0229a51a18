"""What `gaussian_blur` is timed against. Pillow's GaussianBlur is a chain of boxes, not this."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each


def opencv(x: np.ndarray, ksize: Sequence[int], sigma: Sequence[float], layout: str | None) -> Call:
    import cv2

    size = (ksize[1], ksize[0])
    return on_each(
        lambda image: cv2.GaussianBlur(image, size, sigmaX=sigma[1], sigmaY=sigma[0]),
        arrays(x, layout),
    )


def torch_eager(
    x: Tensor, ksize: Sequence[int], sigma: Sequence[float], layout: str | None
) -> Tensor:
    """A depthwise convolution along each axis, in float32."""
    import torch
    from torch.nn import functional

    images = as_nchw(x, layout).float()
    channels, above, side = images.shape[1], ksize[0] // 2, ksize[1] // 2
    images = functional.pad(images, (side, side, above, above), mode="reflect")
    for size, spread, shape in zip(ksize, sigma, [(-1, 1), (1, -1)], strict=True):
        distances = torch.arange(size, device=x.device) - size // 2
        weights = torch.softmax(-0.5 * (distances / (spread or 0.15 * size + 0.35)) ** 2, 0)
        images = functional.conv2d(
            images, weights.view(shape).repeat(channels, 1, 1, 1), groups=channels
        )
    return from_nchw(images if x.is_floating_point() else images.round().to(x.dtype), x, layout)
