"""`warp_affine` as a call to OpenCV."""

from collections.abc import Sequence

import numpy as np

from opwright.testing.images import OPENCV_BORDERS, for_each_channel

FILTERS = {"nearest": 0, "bilinear": 1, "bicubic": 2}


def opencv_warp(
    x: np.ndarray,
    matrix: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    border: str,
    value: Sequence[float],
    inverse: bool,
    **_: object,
) -> np.ndarray:
    import cv2

    warped = cv2.warpAffine(
        x,
        np.array(matrix, np.float64).reshape(2, 3),
        (size[1], size[0]),
        flags=FILTERS[interpolation] | (cv2.WARP_INVERSE_MAP if inverse else 0),
        borderMode=OPENCV_BORDERS[border],
        borderValue=for_each_channel(value),
    )
    return np.atleast_3d(warped)
