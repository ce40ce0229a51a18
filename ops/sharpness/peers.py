"""What `sharpness` is timed against. OpenCV and torch need several steps for it."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each, pillow_images

_SMOOTH = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13


def pillow(x: np.ndarray, factor: float, alpha: bool | None, layout: str | None) -> Call:
    from PIL import ImageEnhance

    images = pillow_images(x, layout, bool(alpha))
    return on_each(lambda image: ImageEnhance.Sharpness(image).enhance(factor), images)


def opencv(x: np.ndarray, factor: float, alpha: bool | None, layout: str | None) -> Call | None:
    import cv2

    def sharpen(image: np.ndarray) -> np.ndarray:
        smooth = cv2.filter2D(image, -1, _SMOOTH).reshape(image.shape)
        smooth[0], smooth[-1] = image[0], image[-1]
        smooth[:, 0], smooth[:, -1] = image[:, 0], image[:, -1]
        return cv2.addWeighted(image, factor, smooth, 1 - factor, -0.499)  # it rounds to nearest

    return None if alpha else on_each(sharpen, arrays(x, layout))


def torch_eager(x: Tensor, factor: float, alpha: bool | None, layout: str | None) -> Tensor:
    import torch
    from torch.nn import functional

    result = as_nchw(x, layout).clone()
    colours = result[:, :-1] if alpha else result
    if min(result.shape[2:]) >= 3:
        images, channels = colours.float(), colours.shape[1]
        weights = torch.from_numpy(_SMOOTH).to(images).repeat(channels, 1, 1, 1)
        smooth = functional.conv2d(images, weights, groups=channels).round()
        blended = smooth + factor * (images[..., 1:-1, 1:-1] - smooth)
        colours[..., 1:-1, 1:-1] = blended.clamp(0, 255).to(x.dtype)
    return from_nchw(result, x, layout)
