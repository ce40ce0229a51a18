"""What `resize` is timed against."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each, pillow_images


def opencv(
    x: np.ndarray, size: Sequence[int], interpolation: str, antialias: bool, layout: str | None
) -> Call | None:
    """`cv2.resize`, which has none of the antialiased filters."""
    if antialias and interpolation != "nearest":
        return None
    import cv2

    flag = cv2.INTER_NEAREST_EXACT if interpolation == "nearest" else cv2.INTER_LINEAR_EXACT
    height, width = size
    return on_each(
        lambda image: cv2.resize(image, (width, height), interpolation=flag), arrays(x, layout)
    )


def pillow(
    x: np.ndarray, size: Sequence[int], interpolation: str, antialias: bool, layout: str | None
) -> Call | None:
    """`Image.resize`, in the pass order that it prefers. Its bilinear is always antialiased."""
    if not antialias and interpolation != "nearest":
        return None
    from PIL import Image

    resample, (height, width) = Image.Resampling[interpolation.upper()], size
    return on_each(lambda image: image.resize((width, height), resample), pillow_images(x, layout))


def torch_eager(
    x: Tensor, size: Sequence[int], interpolation: str, antialias: bool, layout: str | None
) -> Tensor:
    import torch

    if x.dtype == torch.uint16:
        raise NotImplementedError("torch does not interpolate uint16")
    nearest = interpolation == "nearest"
    resized = torch.nn.functional.interpolate(
        as_nchw(x, layout),
        tuple(size),
        mode="nearest-exact" if nearest else interpolation,
        antialias=antialias and not nearest,
    )
    return from_nchw(resized, x, layout)
