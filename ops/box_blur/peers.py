"""What `box_blur` is timed against."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each
from opwright.testing.images import OPENCV_BORDERS


def opencv(x: np.ndarray, ksize: Sequence[int], border: str, layout: str | None) -> Call:
    import cv2

    size, kind = (ksize[1], ksize[0]), OPENCV_BORDERS[border]
    return on_each(lambda image: cv2.blur(image, size, borderType=kind), arrays(x, layout))


def torch_eager(x: Tensor, ksize: Sequence[int], border: str, layout: str | None) -> Tensor:
    """Average pooling along each axis, in float32."""
    from torch.nn import functional

    if border == "reflect":
        raise NotImplementedError("torch does not repeat the edge when it reflects")
    height, width = ksize
    margins = (width // 2, (width - 1) // 2, height // 2, (height - 1) // 2)
    mode = "reflect" if border == "reflect101" else border
    images = functional.pad(as_nchw(x, layout).float(), margins, mode=mode)
    for size in ((height, 1), (1, width)):
        images = functional.avg_pool2d(images, size, stride=1)
    return from_nchw(images.round().to(x.dtype), x, layout)
