"""Pillow images of every mode: each gives Pillow's pixels, or advice that loses nothing."""

import io
import itertools
import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from PIL import Image

from opwright import ops, registry
from opwright._arrow import pixels_of

FILTERS = ["nearest", "bilinear", "bicubic", "lanczos"]
SIZES = [(9, 11), (45, 37), (23, 70), (7, 37), (23, 37)]  # the last is the image's own
RED_BESIDE_CLEAR = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)
RED, MIXED = [[[255, 0, 0, 128]]], [[[128, 128, 0, 128]]]
HALF_A_PIXEL = (1, 0, -0.5, 0, 1, 0)


def noise(mode):
    rng = np.random.default_rng(0)
    if mode in ("I", "F"):
        return Image.fromarray(rng.integers(-(2**29), 2**29, (23, 37), np.int32)).convert(mode)
    image = Image.frombytes(mode, (37, 23), rng.bytes(len(Image.new(mode, (37, 23)).tobytes())))
    if mode in ("P", "PA"):
        image.putpalette(rng.bytes(768))
    return image


def by_pillow(image, size, name):
    if image.mode.startswith("I;16"):  # Pillow filters only the machine's byte order rightly
        image = Image.fromarray(np.asarray(image).astype(np.uint16))
    return np.asarray(image.resize(size[::-1], Image.Resampling[name.upper()]))


@pytest.mark.parametrize("mode", sorted(set(Image.MODES) - {"1", "P", "PA", "LAB"}))
def test_resize_and_preprocess_give_pillows_pixels(mode):
    image = noise(mode)
    for size, name in itertools.product(SIZES, FILTERS):
        wanted = by_pillow(image, size, name)
        assert_array_equal(ops.resize(image, size, name), wanted, strict=True)
        batch = ops.preprocess(image, size, (size[0] - 2, size[1] - 4), 0, 1, name, max_value=1)
        kept = np.atleast_3d(wanted)[1:-1, 2:-2].astype(np.float32)
        assert_array_equal(batch[0].transpose(1, 2, 0), kept)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, **more: ops.resize(x, (1, 1), **more),
        lambda x, **more: ops.resize(x, (1, 1), antialias=False, **more),
        lambda x, **more: ops.warp_affine(x, HALF_A_PIXEL, (1, 1), **more),
        lambda x, **more: ops.preprocess(x, (1, 1), 1, 0, 1, max_value=1, **more)[0].T,
    ],
)
def test_the_mode_says_whether_there_is_alpha_unless_the_caller_does(function):
    image = Image.fromarray(RED_BESIDE_CLEAR)
    assert_array_equal(function(image), RED)
    assert_array_equal(function(image, alpha=False), MIXED)
    assert_array_equal(function(RED_BESIDE_CLEAR), MIXED)
    assert_array_equal(function(RED_BESIDE_CLEAR, alpha=True), RED)
    with torch.device("cpu"):  # through the dispatcher
        assert_array_equal(function(image).reshape(1, 1, 4), RED)
    with pytest.raises(ValueError, match="alpha is the last of"):
        function(image.convert("RGB"), alpha=True)


def test_each_image_of_a_list_has_its_own_mode():
    images = [noise(mode) for mode in ("RGBA", "CMYK", "RGBa")]
    wanted = np.stack([by_pillow(image, (9, 11), "bilinear") for image in images])
    assert_array_equal(ops.resize(images, (9, 11), out=np.zeros_like(wanted)), wanted)
    batch = ops.preprocess(images, (9, 11), (9, 11), 0, 1, max_value=1)
    assert_array_equal(batch.transpose(0, 2, 3, 1), wanted)
    results = ops.resize([RED_BESIDE_CLEAR] * 2, (1, 1), alpha=[True, False])
    assert_array_equal(results, [RED, MIXED])


def test_a_16_bit_pgm_file_keeps_its_depth():
    pixels = np.asarray(noise("I;16"))
    image = Image.open(io.BytesIO(b"P5 37 23 65535\n" + pixels.astype(">u2").tobytes()))
    assert image.mode == "I"
    assert_array_equal(
        ops.resize(image, (45, 50), "bicubic"), by_pillow(image, (45, 50), "bicubic")
    )
    for function in (
        lambda x: ops.gaussian_blur(x, 3),
        lambda x: ops.median_blur(x, 3),
        lambda x: ops.morphology(x, "open", 3),
        lambda x: ops.cvt_color(x, "gray2rgb"),
        lambda x: ops.warp_affine(x, HALF_A_PIXEL, (9, 9)),
    ):
        assert_array_equal(function(image), function(pixels), strict=True)


def test_mode_i_keeps_all_32_bits_or_is_refused():
    image = noise("I")
    pixels = np.asarray(image)
    assert_array_equal(ops.flip(image, "horizontal"), pixels[:, ::-1], strict=True)
    assert_array_equal(ops.crop(image, 1, 2, (3, 4)), pixels[1:4, 2:6], strict=True)
    assert_array_equal(ops.pad(image, 2, value=-7), np.pad(pixels, 2, constant_values=-7))
    assert_array_equal(ops.reformat(image, "CHW"), pixels[None], strict=True)
    assert_array_equal(ops.normalize(image, 0, 1), pixels.astype(np.float32), strict=True)
    for value in (-1, 65536):
        with pytest.raises(
            ValueError, match=rf'image 0 of the list: x .* {value};.*convert\("F"\)'
        ):
            ops.median_blur([Image.new("I", (3, 3), value)], 3)


def with_transparency():
    image = noise("P")
    image.info["transparency"] = 7
    return image


@pytest.mark.parametrize(
    ("image", "values"),
    [
        (noise("1"), lambda image: np.asarray(image) * 255),
        (noise("P"), lambda image: image.convert("RGBA").convert("RGB")),
        (with_transparency(), lambda image: image.convert("RGBA")),
        (noise("PA"), lambda image: image.convert("RGBA")),
        (noise("LA"), lambda image: np.asarray(image)[..., [0, 0, 0, 1]]),
        (noise("La"), lambda image: np.asarray(image)[..., [0, 0, 0, 1]]),
        (noise("LAB"), lambda image: np.asarray(image) ^ [0, 128, 128]),
    ],
)
def test_following_the_advice_loses_nothing(image, values):
    with pytest.raises(
        ValueError, match=f"flip: x is a Pillow image of mode {image.mode}"
    ) as caught:
        ops.flip(image, "vertical")
    advice = re.search(r"Pass (.*?)( for its|$)", str(caught.value))[1]
    converted = eval(advice, {"image": image, "Image": Image, "np": np})
    assert_array_equal(ops.flip(converted, "vertical"), np.asarray(values(image))[::-1])


# What a wheel of format 1 calls for an image operator.
BINDING = """
from opwright import _eager, _lists

_call = _eager.operator(_KEY).call
_FORMS = {"size": _lists.SEVERAL, "interpolation": _lists.ONE, "antialias": _lists.ONE}
_FORMS |= {"order": _lists.ONE, "alpha": _lists.ONE, "window": _lists.SEVERAL, "layout": _lists.ONE}
assert len({_lists.ONE, _lists.SEVERAL, _lists.ONE_OR_TUPLE, _lists.REPEATED}) == 4

def resize(*arguments, out=None):
    if _lists.is_list(arguments[0]):
        return _lists.call(_KEY, _FORMS, False, list(arguments), out)
    return _call(*arguments, out)
"""


def test_the_binding_of_a_released_wheel_takes_lists_and_pillow_images(tmp_path):
    (tmp_path / "binding.py").write_text(BINDING)
    resize = registry.load_module(tmp_path / "binding.py", _KEY="resize").resize
    image, rest = (
        Image.fromarray(RED_BESIDE_CLEAR),
        ((1, 1), "bilinear", True, "auto", None, (), None),
    )
    assert_array_equal(resize(image, *rest), RED)
    assert_array_equal(resize([image, RED_BESIDE_CLEAR], *rest), [RED, MIXED])


def test_a_call_that_goes_through_torch_takes_a_pillow_image():
    out = torch.empty(1, 1, 4, dtype=torch.uint8)
    with torch.autocast("cpu"):
        ops.resize(Image.fromarray(RED_BESIDE_CLEAR), (1, 1), out=out)
    assert out.tolist() == RED


@pytest.mark.parametrize("mode", sorted(set(Image.MODES) - {"1", "P", "PA", "LAB"}))
def test_pixels_are_read_where_they_lie_and_outlive_their_image(mode):
    image = noise(mode)
    pixels, wanted = pixels_of(image), np.asarray(image)
    assert np.shares_memory(pixels, pixels_of(image)) == (mode not in ("I;16B", "I;16L", "I;16N"))
    image.close()
    assert not pixels.flags.writeable
    assert_array_equal(pixels, wanted, strict=True)


def test_an_image_that_lies_in_a_file_a_buffer_or_several_blocks_is_copied(tmp_path):
    noise("L").save(tmp_path / "mapped.bmp")
    with Image.open(tmp_path / "mapped.bmp") as mapped:
        borrowed = Image.fromarray(np.asarray(noise("RGBA")))
        for image in (mapped, borrowed, noise("RGB").resize((2100, 2100)), Image.new("L", (0, 3))):
            assert_array_equal(pixels_of(image), np.asarray(image), strict=True)
