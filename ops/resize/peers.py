"""What `resize` is timed against."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import torch

_PLANAR = ("CHW", "NCHW")


def _images(x: np.ndarray, layout: str | None) -> list[np.ndarray]:
    """The [H, W, C] images in `x`. Each plane of a planar image counts as one."""
    shape = (*x.shape[-2:], 1) if layout in _PLANAR else x.shape[-3:]
    return list(np.ascontiguousarray(x).reshape(-1, *shape))


def opencv(
    x: np.ndarray,
    size: Sequence[int],
    interpolation: str = "bilinear",
    antialias: bool = True,
    order: str = "auto",
    layout: str | None = None,
) -> Callable[[], object] | None:
    """`cv2.resize`, which has none of the antialiased filters."""
    if antialias and interpolation != "nearest":
        return None
    import cv2

    flag = cv2.INTER_NEAREST_EXACT if interpolation == "nearest" else cv2.INTER_LINEAR_EXACT
    images, (height, width) = _images(x, layout), size
    return lambda: [cv2.resize(image, (width, height), interpolation=flag) for image in images]


def pillow(
    x: np.ndarray,
    size: Sequence[int],
    interpolation: str = "bilinear",
    antialias: bool = True,
    order: str = "auto",
    layout: str | None = None,
) -> Callable[[], object] | None:
    """`Image.resize`, in the pass order that it prefers. Its bilinear is always antialiased."""
    if not antialias and interpolation != "nearest":
        return None
    from PIL import Image

    images = []
    for image in _images(x, layout):
        rows, columns, channels = image.shape
        if image.dtype == np.uint8:
            # RGBA would be premultiplied; CMYK has four independent channels.
            mode = {1: "L", 3: "RGB", 4: "CMYK"}[channels]
            images.append(Image.frombytes(mode, (columns, rows), image.tobytes()))
        else:
            images += [Image.fromarray(image[..., c].copy()) for c in range(channels)]
    resample, (height, width) = Image.Resampling[interpolation.upper()], size
    return lambda: [image.resize((width, height), resample) for image in images]


def torch_eager(
    x: torch.Tensor,
    size: Sequence[int],
    interpolation: str = "bilinear",
    antialias: bool = True,
    order: str = "auto",
    layout: str | None = None,
) -> torch.Tensor:
    """`interpolate` on a view, so that an interleaved image takes the channels-last path."""
    import torch

    if x.dtype == torch.uint16:
        raise NotImplementedError("torch does not interpolate uint16")
    planar, nearest = layout in _PLANAR, interpolation == "nearest"
    batch = x if x.ndim == 4 else x[None]
    resized = torch.nn.functional.interpolate(
        batch if planar else batch.permute(0, 3, 1, 2),
        tuple(size),
        mode="nearest-exact" if nearest else interpolation,
        antialias=antialias and not nearest,
    )
    if not planar:
        resized = resized.permute(0, 2, 3, 1)
    return resized if x.ndim == 4 else resized[0]
