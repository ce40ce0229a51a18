"""`warp_affine` as a call to OpenCV."""

from collections.abc import Sequence

import numpy as np

FILTERS = {"nearest": 0, "bilinear": 1, "bicubic": 2}
BORDERS = {"constant": 0, "replicate": 1, "reflect": 2, "wrap": 3, "reflect101": 4}


def opencv_warp(
    x: np.ndarray,
    matrix: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    border: str,
    value: Sequence[float],
    inverse: bool,
) -> np.ndarray:
    import cv2

    warped = cv2.warpAffine(
        x,
        np.array(matrix, np.float64).reshape(2, 3),
        (size[1], size[0]),
        flags=FILTERS[interpolation] | (cv2.WARP_INVERSE_MAP if inverse else 0),
        borderMode=BORDERS[border],
        # OpenCV would give one number to the first channel alone.
        borderValue=list(value) * (4 if len(value) == 1 else 1),
    )
    return np.atleast_3d(warped)
