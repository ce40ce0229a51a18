"""What `filter2d` is timed against. Pillow's kernels leave the border as it is."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each
from opwright.testing.images import OPENCV_BORDERS


def opencv(
    x: np.ndarray,
    weights: Sequence[float],
    ksize: Sequence[int],
    anchor: Sequence[int],
    delta: float,
    border: str,
    layout: str | None,
) -> Call:
    import cv2

    kernel = np.array(weights, np.float32).reshape(ksize)
    place, kind = (anchor[1], anchor[0]), OPENCV_BORDERS[border]
    return on_each(
        lambda image: cv2.filter2D(image, -1, kernel, None, place, delta, kind), arrays(x, layout)
    )


def torch_saved(x: Tensor, weights: Sequence[float], ksize: Sequence[int]) -> dict[str, Tensor]:
    import torch

    return {"kernel": torch.tensor(weights, dtype=torch.float32, device=x.device).view(*ksize)}


def torch_eager(
    x: Tensor, kernel: Tensor, anchor: Sequence[int], delta: float, border: str, layout: str | None
) -> Tensor:
    """A depthwise convolution, in float32."""
    from torch.nn import functional

    if border == "reflect":
        raise NotImplementedError("torch does not repeat the edge when it reflects")
    height, width = kernel.shape
    above, left = (
        size // 2 if at < 0 else at for at, size in zip(anchor, kernel.shape, strict=True)
    )
    margins = (left, width - 1 - left, above, height - 1 - above)
    mode = "reflect" if border == "reflect101" else border
    images = functional.pad(as_nchw(x, layout).float(), margins, mode=mode)
    channels = images.shape[1]
    sums = functional.conv2d(images, kernel.repeat(channels, 1, 1, 1), groups=channels) + delta
    result = sums if x.is_floating_point() else sums.round().clamp(0, 255).to(x.dtype)
    return from_nchw(result, x, layout)
