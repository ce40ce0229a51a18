"""What erase is timed beside. All write in place."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, as_nchw, pillow_images, with_fills


def opencv(
    x: np.ndarray,
    top: int,
    left: int,
    size: Sequence[int],
    value: Sequence[float],
    layout: str | None,
) -> Call:
    import cv2

    pairs, box = with_fills(x, layout, value), (left, top, size[1], size[0])
    return lambda: [cv2.rectangle(image, box, fill, cv2.FILLED) for image, fill in pairs]


def pillow(
    x: np.ndarray,
    top: int,
    left: int,
    size: Sequence[int],
    value: Sequence[float],
    layout: str | None,
) -> Call | None:
    if x.dtype != np.uint8:
        return None
    images, box = pillow_images(x, layout), (left, top, left + size[1], top + size[0])
    fills = [tuple(map(round, fill)) for _, fill in with_fills(x, layout, value)]

    def call() -> object:
        for image, fill in zip(images, fills, strict=True):
            image.paste(fill, box)
        return images

    return call


def torch_saved(x: Tensor, value: Sequence[float]) -> dict[str, Tensor]:
    import torch

    fill = torch.tensor(value, device=x.device)
    if not x.is_floating_point():
        fill = fill.round().clamp(0, torch.iinfo(x.dtype).max)
    return {"fill": fill.to(x.dtype).view(-1, 1, 1)}


def torch_eager(
    x: Tensor, top: int, left: int, size: Sequence[int], fill: Tensor, layout: str | None
) -> Tensor:
    rows = slice(max(top, 0), max(top + size[0], 0))
    as_nchw(x, layout)[..., rows, max(left, 0) : max(left + size[1], 0)] = fill
    return x
