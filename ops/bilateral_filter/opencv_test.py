"""How near `bilateral_filter` is to OpenCV, whose own sums depend on its build and the column."""

import cv2
import numpy as np
import pytest

from opwright import ops
from opwright.testing.images import OPENCV_BORDERS, noise, without_ipp


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("ksize", "border"), [(3, "constant"), (5, "reflect101"), (0, "replicate"), (12, "reflect")]
)
def test_all_but_one_pixel_in_5000_are_opencvs(channels: int, ksize: int, border: str) -> None:
    x = noise(np.random.default_rng(ksize), (200, 301, channels))
    with without_ipp():
        wanted = cv2.bilateralFilter(x, ksize, 90, 2.5, borderType=OPENCV_BORDERS[border])
    got = ops.bilateral_filter(x, ksize, 90, 2.5, border=border)
    errors = np.abs(got.astype(int) - wanted.reshape(x.shape))
    assert errors.max() <= 1
    assert errors.mean() <= 1 / 5000
