"""For an image operator's peers.py: its images, as each library wants them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL import Image
    from torch import Tensor as Tensor
else:
    Tensor = Any  # so that annotations need no torch, and the other peers run without it

Call = Callable[[], object]


def is_planar(layout: str | None) -> bool:
    return layout in ("CHW", "NCHW")


def arrays(x: np.ndarray, layout: str | None) -> list[np.ndarray]:
    """The [H, W, C] images in `x`. Each plane of a planar image counts as one."""
    shape = (*x.shape[-2:], 1) if is_planar(layout) or x.ndim == 2 else x.shape[-3:]
    return list(np.ascontiguousarray(x).reshape(-1, *shape))


def with_fills(
    x: np.ndarray, layout: str | None, value: Sequence[float]
) -> list[tuple[np.ndarray, list[float]]]:
    """Each of `arrays`, with its channels' part of `value`, which may be one number for all."""
    images = arrays(x, layout)
    values = itertools.cycle(value)
    return [(image, list(itertools.islice(values, image.shape[2]))) for image in images]


def pillow_images(x: np.ndarray, layout: str | None, alpha: bool = False) -> list[Image.Image]:
    """As `arrays`. Beyond uint8, Pillow has images of one channel only, so each channel is one.

    With `alpha`, they are LA or RGBA, and `x` must be uint8.
    """
    from PIL import Image

    if alpha:
        pixels = np.moveaxis(x, -3, -1) if is_planar(layout) else x
        return [Image.fromarray(image) for image in arrays(pixels, None)]
    images = []
    for image in arrays(x, layout):
        rows, columns, channels = image.shape
        if image.dtype == np.uint8:
            # LA and RGBA would be premultiplied; La and CMYK have independent channels.
            mode = {1: "L", 2: "La", 3: "RGB", 4: "CMYK"}[channels]
            images.append(Image.frombytes(mode, (columns, rows), image.tobytes()))
        else:
            images += [Image.fromarray(image[..., c].copy()) for c in range(channels)]
    return images


def on_each(function: Callable[[Any], object], images: list[Any]) -> Call:
    return lambda: [function(image) for image in images]


def as_nchw(x: Tensor, layout: str | None) -> Tensor:
    """A view, so that an interleaved image takes torch's channels-last paths."""
    batch = x if x.ndim == 4 else x[None] if x.ndim == 3 else x[None, ..., None]
    return batch if is_planar(layout) else batch.permute(0, 3, 1, 2)


def from_nchw(result: Tensor, x: Tensor, layout: str | None) -> Tensor:
    """A view of `result`, in the layout of `x`."""
    batch = result if is_planar(layout) else result.permute(0, 2, 3, 1)
    return batch if x.ndim == 4 else batch[0] if x.ndim == 3 else batch[0, ..., 0]
