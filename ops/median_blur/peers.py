"""What `median_blur` is timed against."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each, pillow_images

# Pillow and torch select from each window anew, and take seconds for an image beyond this.
_MOST_TAPS = 20_000_000


def opencv(x: np.ndarray, ksize: int, layout: str | None) -> Call:
    import cv2

    return on_each(lambda image: cv2.medianBlur(image, ksize), arrays(x, layout))


def pillow(x: np.ndarray, ksize: int, layout: str | None) -> Call | None:
    """`MedianFilter`, which has no uint16."""
    if x.dtype == np.uint16 or x.size * ksize**2 > _MOST_TAPS:
        return None
    from PIL import ImageFilter

    return on_each(
        lambda image: image.filter(ImageFilter.MedianFilter(ksize)), pillow_images(x, layout)
    )


def torch_eager(x: Tensor, ksize: int, layout: str | None) -> Tensor:
    import torch

    if x.dtype == torch.uint16:
        raise NotImplementedError("torch has no median of uint16")
    if x.numel() * ksize**2 > _MOST_TAPS * (100 if x.is_cuda else 1):
        raise NotImplementedError("torch would copy every window")
    padded = torch.nn.functional.pad(as_nchw(x, layout), (ksize // 2,) * 4, mode="replicate")
    windows = padded.unfold(2, ksize, 1).unfold(3, ksize, 1).flatten(-2)
    return from_nchw(windows.median(-1).values, x, layout)
