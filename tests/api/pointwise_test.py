"""The pointwise image operators, beside the libraries that they follow."""

import cv2
import numpy as np
import pytest
from PIL import Image

from opwright import ops
from opwright.testing.images import noise

RNG = np.random.default_rng(0)
PHOTO = noise(RNG, (37, 131, 3))


def test_a_list_goes_through_a_float_table_into_one_planar_batch():
    table = noise(RNG, (3, 256), np.float32)
    images, batch = [PHOTO, ~PHOTO], np.empty((2, 3, 37, 131), np.float32)
    ops.lut([Image.fromarray(x) for x in images], table, out=batch.transpose(0, 2, 3, 1))
    for planes, x in zip(batch, images, strict=True):
        np.testing.assert_array_equal(np.dstack(planes), cv2.LUT(x, table.T[None].copy()))


def test_a_table_of_other_channels_is_refused():
    with pytest.raises(ValueError, match="one row for all channels, or one for each"):
        ops.lut(PHOTO, np.zeros((4, 256), np.uint8))


def test_the_hue_is_pillows_for_every_value_and_range():
    value, low = np.tril_indices(256)
    x = np.dstack([value, RNG.integers(low, value + 1), low]).astype(np.uint8)
    hue, *rest = Image.fromarray(x).convert("HSV").split()
    for shift in (-127, -40, 0, 1, 99):
        turned = Image.merge("HSV", [hue.point([(h + shift) % 256 for h in range(256)]), *rest])
        amount = shift * 1.001 / 255
        np.testing.assert_array_equal(ops.adjust_color(x, "hue", amount), turned.convert("RGB"))


@pytest.mark.parametrize(("rows", "channels"), [(3, 3), (4, 4), (1, 3), (1, 1)])
def test_a_colour_matrix_gives_opencvs_bytes(rows, channels):
    x = noise(RNG, (16, 256, channels))
    matrix = (RNG.integers(1, 6, (rows, channels + 1)) / 10).astype(np.float32)  # with many ties
    wanted = np.atleast_3d(cv2.transform(x, matrix))
    np.testing.assert_array_equal(ops.color_matrix(x, matrix), wanted)


def test_a_gain_and_an_offset_for_each_channel_give_opencvs_bytes():
    matrix = np.float32([[1.1, 0, 0, -0.7], [0, 0.3, 0, 2.2], [0, 0, 0.9, 0.1]])
    np.testing.assert_array_equal(ops.color_matrix(PHOTO, matrix), cv2.transform(PHOTO, matrix))


def test_a_conversion_gives_opencvs_bytes():
    wanted = cv2.convertScaleAbs(PHOTO[:32, :128].copy(), alpha=1.1, beta=0.3)
    np.testing.assert_array_equal(ops.to_uint8(PHOTO[:32, :128], 1.1, 0.3), wanted)


def test_noise_is_normal_and_each_image_has_its_own():
    added = ops.gaussian_noise(np.zeros((2, 200, 250, 3), np.float32), np.arange(2), 2.0, 5.0)
    planes = (np.moveaxis(added, 3, 1).reshape(6, -1) - 5) / 2
    np.testing.assert_allclose(planes.mean(axis=1), 0, atol=0.02)
    np.testing.assert_allclose(np.cov(planes), np.eye(6), atol=0.03)
    assert (abs(planes) > 2).mean() == pytest.approx(0.0455, abs=0.002)
