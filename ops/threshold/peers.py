"""What threshold is timed beside."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, on_each
from opwright.testing.images import without_ipp

from .shared import opencv_flags


def torch_eager(x: Tensor, level: int, mode: str, value: int, method: str) -> Tensor:
    if method != "fixed":
        raise NotImplementedError("torch chooses no level")
    if mode == "trunc":
        return x.clamp(max=level)
    chosen = x <= level if mode.endswith("_inv") else x > level
    return chosen.view(x.dtype) * (x if mode.startswith("tozero") else value)


def opencv(
    x: np.ndarray, level: int, mode: str, value: int, method: str, layout: str | None
) -> Call:
    import cv2

    flags = opencv_flags(mode, method)

    def compare(image: np.ndarray) -> np.ndarray:
        if method == "fixed" or image.shape[2] == 1:
            return cv2.threshold(image, level, value, flags)[1]
        return cv2.merge([cv2.threshold(p, level, value, flags)[1] for p in cv2.split(image)])

    images = arrays(x, layout)
    call = on_each(compare, images)
    # Otsu's levels often tie in a small image, and IPP may then take another.
    return without_ipp()(call) if method == "otsu" and images[0][..., 0].size < 4096 else call
