"""What `laplacian` is timed against."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each
from opwright.testing.images import OPENCV_BORDERS


def opencv(
    x: np.ndarray, ksize: int, scale: float, delta: float, border: str, layout: str | None
) -> Call:
    import cv2

    kind = OPENCV_BORDERS[border]
    return on_each(
        lambda image: cv2.Laplacian(image, -1, None, ksize, scale, delta, kind), arrays(x, layout)
    )


def torch_saved(x: Tensor, ksize: int, scale: float) -> dict[str, Tensor]:
    import torch

    second = torch.tensor([1.0, -2.0, 1.0], device=x.device)
    smoothing = torch.tensor([0.0, 1.0, 0.0] if ksize == 1 else [1.0, 2.0, 1.0], device=x.device)
    return {"kernel": scale * (second.outer(smoothing) + smoothing.outer(second))}


def torch_eager(x: Tensor, kernel: Tensor, delta: float, border: str, layout: str | None) -> Tensor:
    """A depthwise convolution. One pixel out, reflecting with the edge is replicating it."""
    from torch.nn import functional

    mode = {"reflect101": "reflect", "reflect": "replicate"}.get(border, border)
    padded = functional.pad(as_nchw(x, layout).float(), (1, 1, 1, 1), mode=mode)
    groups = padded.shape[1]
    result = functional.conv2d(padded, kernel.repeat(groups, 1, 1, 1), groups=groups) + delta
    if not x.is_floating_point():
        result = result.round().clamp(0, 255).to(x.dtype)
    return from_nchw(result, x, layout)
