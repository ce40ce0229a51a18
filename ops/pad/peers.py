"""What `pad` is timed against."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.bench.images import (
    Call,
    Tensor,
    as_nchw,
    from_nchw,
    on_each,
    pillow_images,
    with_fills,
)

from .shared import four_sides


def opencv(
    x: np.ndarray, padding: Sequence[int], border: str, value: Sequence[float], layout: str | None
) -> Call:
    import cv2

    sides, kind = four_sides(padding), getattr(cv2, f"BORDER_{border.upper()}")
    return on_each(
        lambda each: cv2.copyMakeBorder(each[0], *sides, kind, None, each[1]),
        with_fills(x, layout, value),
    )


def _saturated(value: float, limits: Any) -> Any:
    return round(min(max(value, limits.min), limits.max))


def pillow(
    x: np.ndarray, padding: Sequence[int], border: str, value: Sequence[float], layout: str | None
) -> Call | None:
    """`ImageOps.expand`, which has only the constant border. Planes get one value."""
    if border != "constant" or len(value) > 1:
        return None
    from PIL import ImageOps

    images = pillow_images(x, layout)
    top, bottom, left, right = four_sides(padding)
    level = value[0] if x.dtype.kind == "f" else _saturated(value[0], np.iinfo(x.dtype))
    fill: Any = level if len(images[0].getbands()) == 1 else (level,) * len(images[0].getbands())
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
    if constant is not None and not x.is_floating_point():
        constant = _saturated(constant, torch.iinfo(x.dtype))
    padded = torch.nn.functional.pad(
        as_nchw(bits, layout), (left, right, top, bottom), mode, constant
    )
    return from_nchw(padded, x, layout).view(x.dtype)
