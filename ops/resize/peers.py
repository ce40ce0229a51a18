"""What `resize` is timed against."""

import functools
from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each, pillow_images


def _kept(size: Sequence[int], window: Sequence[int]) -> tuple[slice, slice]:
    top, left, height, width = window or (0, 0, *size)
    return slice(top, top + height), slice(left, left + width)


def opencv(
    x: np.ndarray,
    size: Sequence[int],
    interpolation: str,
    antialias: bool,
    alpha: bool | None,
    window: Sequence[int],
    layout: str | None,
) -> Call | None:
    """`cv2.resize`, which has none of the antialiased filters, and no alpha."""
    if (antialias or alpha) and interpolation != "nearest":
        return None
    import cv2

    flag = cv2.INTER_NEAREST_EXACT if interpolation == "nearest" else cv2.INTER_LINEAR_EXACT
    (height, width), kept = size, _kept(size, window)
    return on_each(
        lambda image: cv2.resize(image, (width, height), interpolation=flag)[kept],
        arrays(x, layout),
    )


def pillow(
    x: np.ndarray,
    size: Sequence[int],
    interpolation: str,
    antialias: bool,
    order: str,
    alpha: bool | None,
    window: Sequence[int],
    layout: str | None,
) -> Call | None:
    """`Image.resize`. Its bilinear is always antialiased, and it has alpha in uint8 only."""
    if interpolation != "nearest" and (
        not antialias or (alpha and (x.dtype != np.uint8 or order != "auto"))
    ):
        return None
    from PIL import Image

    resample, (height, width) = Image.Resampling[interpolation.upper()], size
    rows, columns = _kept(size, window)

    def resized(image: Image.Image) -> Image.Image:
        if order == "horizontal_first":
            image = image.resize((width, image.height), resample)
        image = image.resize((width, height), resample)
        return image.crop((columns.start, rows.start, columns.stop, rows.stop)) if window else image

    return on_each(resized, pillow_images(x, layout, alpha=bool(alpha) and x.dtype == np.uint8))


def torch_eager(
    x: Tensor,
    size: Sequence[int],
    interpolation: str,
    antialias: bool,
    alpha: bool | None,
    window: Sequence[int],
    layout: str | None,
) -> Tensor:
    import torch

    if x.dtype == torch.uint16:
        raise NotImplementedError("torch does not interpolate uint16")
    nearest = interpolation == "nearest"
    if alpha and not nearest:
        raise NotImplementedError("torch does not weight colours by alpha")
    interpolate = functools.partial(
        torch.nn.functional.interpolate,
        mode="nearest-exact" if nearest else interpolation,
        antialias=antialias and not nearest,
    )
    images, (rows, columns) = as_nchw(x, layout), _kept(size, window)
    if x.dtype != torch.uint8 or not x.is_cuda or nearest:
        return from_nchw(interpolate(images, tuple(size))[..., rows, columns], x, layout)
    # CUDA filters only floats. As in uint8, an overshoot is clipped between the two passes.
    images = images.float()
    if interpolation != "bilinear":
        images = interpolate(images, (images.shape[2], size[1])).clamp_(0, 255)
    resized = interpolate(images, tuple(size)).round_().clamp_(0, 255).to(x.dtype)
    return from_nchw(resized[..., rows, columns], x, layout)
