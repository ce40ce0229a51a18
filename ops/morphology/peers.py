"""What `morphology` is timed against. Pillow's MinFilter sorts each window, and is no rival."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each


def opencv(x: np.ndarray, mode: str, ksize: Sequence[int], layout: str | None) -> Call:
    import cv2

    operation, rectangle = getattr(cv2, f"MORPH_{mode.upper()}"), np.ones(ksize, np.uint8)
    return on_each(lambda image: cv2.morphologyEx(image, operation, rectangle), arrays(x, layout))


def torch_eager(x: Tensor, mode: str, ksize: Sequence[int], layout: str | None) -> Tensor:
    """Extremes of shifted slices, along each axis in turn. That beats max_pool2d."""
    import torch

    if x.dtype == torch.uint16:
        raise NotImplementedError("torch does not compare uint16")

    def filtered(images: Tensor, dilates: bool) -> Tensor:
        pick = torch.maximum if dilates else torch.minimum
        margins = [side for size in ksize[::-1] for side in (size // 2, (size - 1) // 2)]
        images = torch.nn.functional.pad(images, margins, mode="replicate")
        for axis, size in zip((2, 3), ksize, strict=True):
            span = 1
            while span < size:
                shift = min(span, size - span)
                length = images.shape[axis] - shift
                images = pick(images.narrow(axis, 0, length), images.narrow(axis, shift, length))
                span += shift
        return images

    images = as_nchw(x, layout)
    dilates = mode in ("dilate", "close", "blackhat", "gradient")
    result = filtered(images, dilates)
    if mode == "gradient":
        result = result - filtered(images, False)
    elif mode not in ("erode", "dilate"):
        result = filtered(result, not dilates)
    if mode in ("tophat", "blackhat"):
        upper, lower = (images, result) if mode == "tophat" else (result, images)
        if not x.is_floating_point() and not ksize[0] % 2 == ksize[1] % 2 == 1:
            lower = torch.minimum(lower, upper)  # an even side shifts the image, and this saturates
        result = upper - lower
    return from_nchw(result, x, layout)
