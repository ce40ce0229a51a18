"""What `bilateral_filter` is timed against. OpenCV's main package takes no guide."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, is_planar, on_each
from opwright.testing.images import OPENCV_BORDERS


def opencv(
    x: np.ndarray,
    ksize: int,
    sigma_color: float,
    sigma_space: float,
    guide: np.ndarray | None,
    border: str,
    layout: str | None,
) -> Call | None:
    import cv2

    if guide is not None:
        return None
    kind = OPENCV_BORDERS[border]
    return on_each(
        lambda image: cv2.bilateralFilter(image, ksize, sigma_color, sigma_space, borderType=kind),
        arrays(np.moveaxis(x, -3, -1) if is_planar(layout) else x, None),
    )


def torch_eager(
    x: Tensor,
    ksize: int,
    sigma_color: float,
    sigma_space: float,
    guide: Tensor | None,
    border: str,
    layout: str | None,
) -> Tensor:
    """torch has no such filter, so this adds up shifted images."""
    import torch
    from torch.nn import functional

    radius = max(ksize // 2 if ksize else round(1.5 * sigma_space), 1)
    if border == "reflect":
        raise NotImplementedError("torch does not repeat the edge when it reflects")
    mode = "reflect" if border == "reflect101" else border
    images = as_nchw(x, layout).float()
    height, width = images.shape[2:]
    guides = images if guide is None else as_nchw(guide.reshape(x.shape), layout).float()
    padded, padded_guides = (functional.pad(t, [radius] * 4, mode=mode) for t in (images, guides))
    sums, total = torch.zeros_like(images), torch.zeros_like(images[:, :1])
    for top in range(2 * radius + 1):
        for left in range(2 * radius + 1):
            if (squared := (top - radius) ** 2 + (left - radius) ** 2) <= radius**2:
                part = (..., slice(top, top + height), slice(left, left + width))
                steps = (padded_guides[part] - guides).abs().sum(1, keepdim=True)
                weights = (-0.5 * ((steps / sigma_color) ** 2 + squared / sigma_space**2)).exp()
                sums, total = sums + weights * padded[part], total + weights
    return from_nchw((sums / total).round().to(x.dtype), x, layout)
