"""With a list and `out=`, `pad` places images of different sizes in one batch."""

import numpy as np
import pytest

from opwright import ops

SIZES, CORNERS = [(5, 9), (12, 16), (1, 3)], [(2, 4), (0, 0), (11, 1)]
IMAGES = [np.random.default_rng(size).integers(0, 256, (*size, 3), np.uint8) for size in SIZES]
PADDING = [
    (top, 12 - height - top, left, 16 - width - left)
    for (height, width), (top, left) in zip(SIZES, CORNERS, strict=True)
]


@pytest.mark.parametrize(
    ("border", "mode"), [("constant", "constant"), ("replicate", "edge"), ("wrap", "wrap")]
)
@pytest.mark.parametrize("planar_batch", [False, True])
def test_each_image_lies_at_its_offset(border: str, mode: str, planar_batch: bool) -> None:
    batch = np.full((3, 12, 16, 3), 77, np.uint8)
    if planar_batch:
        batch = batch.reshape(3, 3, 12, 16).transpose(0, 2, 3, 1)
    assert ops.pad(IMAGES, PADDING, border, out=batch) is batch
    for got, image, sides in zip(batch, IMAGES, PADDING, strict=True):
        np.testing.assert_array_equal(got, np.pad(image, (sides[:2], sides[2:], (0, 0)), mode))


def test_no_padding_stacks() -> None:
    images = [IMAGES[0], IMAGES[0][::-1]]
    batch = ops.pad(images, 0, out=np.empty((2, 5, 9, 3), np.uint8))
    np.testing.assert_array_equal(batch, np.stack(images))


def test_an_image_that_does_not_fill_its_place_is_named() -> None:
    with pytest.raises(ValueError, match=r"image 2 of the list.*shape"):
        ops.pad(IMAGES, [*PADDING[:2], (0, 0, 0, 0)], out=np.empty((3, 12, 16, 3), np.uint8))
