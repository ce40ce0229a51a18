"""What `pad` is timed against."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each, pillow_images
from opwright.testing.images import OPENCV_BORDERS, for_each_channel

from .shared import four_sides


def opencv(
    x: np.ndarray, padding: Sequence[int], border: str, value: Sequence[float], layout: str | None
) -> Call:
    import cv2

    sides, kind, constant = four_sides(padding), OPENCV_BORDERS[border], for_each_channel(value)
    return on_each(
        lambda image: cv2.copyMakeBorder(image, *sides, kind, None, constant), arrays(x, layout)
    )


def pillow(
    x: np.ndarray, padding: Sequence[int], border: str, value: Sequence[float], layout: str | None
) -> Call | None:
    """`ImageOps.expand`, which has only the constant border."""
    if border != "constant":
        return None
    from PIL import ImageOps

    images = pillow_images(x, layout)
    top, bottom, left, right = four_sides(padding)
    fill = tuple(int(v) for v in for_each_channel(value)[: len(images[0].getbands())])
    return on_each(lambda image: ImageOps.expand(image, (left, top, right, bottom), fill), images)


def torch_eager(
    x: Tensor, padding: Sequence[int], border: str, value: Sequence[float], layout: str | None
) -> Tensor:
    import torch

    if border == "reflect" or len(value) > 1:
        raise NotImplementedError("torch has no such border")
    top, bottom, left, right = four_sides(padding)
    mode = {"reflect101": "reflect", "wrap": "circular"}.get(border, border)
    # torch does not pad uint16, but the bits are all that moves.
    bits = x.view(torch.int16) if x.dtype == torch.uint16 else x
    constant = value[0] if border == "constant" else None
    padded = torch.nn.functional.pad(
        as_nchw(bits, layout), (left, right, top, bottom), mode, constant
    )
    return from_nchw(padded, x, layout).view(x.dtype)
