"""Each step gives Pillow's pixels, each pipeline torchvision's, and fusion changes none."""

import json

import numpy as np
import pytest
import recipes
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageEnhance, ImageOps
from recipes import BLURS, CHAINS, MEAN, MOVES, OTHERS, STD, build, drawn, picture
from scipy import ndimage

from opwright import ops
from opwright import transforms as T
from opwright.transforms import functional as F

BICUBIC, CORNERS = Image.Resampling.BICUBIC, (0.9, 0.1, 2, -0.1, 1.2, 1, 0.002, -0.001)


def hue_turned(image):
    if image.mode == "L":
        return image
    hue, *others = image.convert("HSV").split()
    turned = hue.point(lambda level: (level - 76) % 256)
    return Image.merge("HSV", [turned, *others]).convert(image.mode)


STEPS = {
    "resize": (lambda x: F.resize(x, (30, 99), BICUBIC), lambda x: x.resize((99, 30), BICUBIC)),
    "nearest": (lambda x: F.resize(x, (30, 99), "nearest"), lambda x: x.resize((99, 30), 0)),
    "crop": (lambda x: F.crop(x, -3, 20, 30, 70), lambda x: x.crop((20, -3, 90, 27))),
    "outside": (lambda x: F.crop(x, 10**9, 0, 3, 4), lambda x: x.crop((0, 10**9, 4, 10**9 + 3))),
    "pad": (lambda x: F.pad(x, (1, 2, 3, 4)), lambda x: ImageOps.expand(x, (1, 2, 3, 4))),
    "mirror": (F.hflip, ImageOps.mirror),
    "flip": (F.vflip, ImageOps.flip),
    "rotate": (lambda x: F.rotate(x, 33, BICUBIC, True), lambda x: x.rotate(33, BICUBIC, True)),
    "quarter": (lambda x: F.rotate(x, -90, BICUBIC, True), lambda x: x.rotate(-90, BICUBIC, True)),
    "affine": (
        lambda x: F.affine(x, 0, (3, -5), 1, 0),
        lambda x: x.transform(x.size, Image.Transform.AFFINE, (1, 0, -3, 0, 1, 5)),
    ),
    "perspective": (
        lambda x: F.perspective(x, None, None, BICUBIC, coefficients=CORNERS),
        lambda x: x.transform(x.size, Image.Transform.PERSPECTIVE, CORNERS, BICUBIC),
    ),
    "brightness": (
        lambda x: F.adjust_brightness(x, 1.3),
        lambda x: ImageEnhance.Brightness(x).enhance(1.3),
    ),
    "contrast": (
        lambda x: F.adjust_contrast(x, 0.6),
        lambda x: ImageEnhance.Contrast(x).enhance(0.6),
    ),
    "saturation": (
        lambda x: F.adjust_saturation(x, 1.7),
        lambda x: ImageEnhance.Color(x).enhance(1.7),
    ),
    "sharpness": (
        lambda x: F.adjust_sharpness(x, 2),
        lambda x: ImageEnhance.Sharpness(x).enhance(2),
    ),
    "hue": (lambda x: F.adjust_hue(x, -0.3), hue_turned),
    "grey": (F.rgb_to_grayscale, lambda x: x.convert("L")),
}
WITHOUT_ALPHA = {
    "gamma": (lambda x: F.adjust_gamma(x, 2), lambda x: x.point(lambda v: int(v * v / 254.005))),
    "invert": (F.invert, ImageOps.invert),
    "posterize": (lambda x: F.posterize(x, 3), lambda x: ImageOps.posterize(x, 3)),
    "solarize": (lambda x: F.solarize(x, 99.5), lambda x: ImageOps.solarize(x, 99.5)),
    "autocontrast": (F.autocontrast, ImageOps.autocontrast),
    "equalize": (F.equalize, ImageOps.equalize),
}


@pytest.mark.parametrize("name", STEPS | WITHOUT_ALPHA)
def test_a_step_gives_pillows_pixels(name):
    ours, pillows = (STEPS | WITHOUT_ALPHA)[name]
    for seed, mode in enumerate(["RGB", "L", "RGBA"][: 2 + (name in STEPS)] * 2):
        image = picture(seed, mode)
        found, wanted = ours(image), pillows(image)
        assert found.mode == wanted.mode
        assert_array_equal(found, wanted)
        assert_array_equal(image, picture(seed, mode))


# Pillow's hue has 256 levels, and the two place a warp's nearest pixels and its edge differently.
@pytest.mark.parametrize(
    "name", (STEPS | WITHOUT_ALPHA).keys() - {"nearest", "rotate", "perspective"}
)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64])
def test_a_step_on_a_tensor_is_close_to_pillows(name, dtype):
    ours, pillows = (STEPS | WITHOUT_ALPHA)[name]
    image = picture(0)
    x, wanted = F.to_dtype(F.pil_to_tensor(image), dtype, True), F.pil_to_tensor(pillows(image))
    found = F.solarize(x, 99.5 / 255) if name == "solarize" and dtype != torch.uint8 else ours(x)
    assert found.dtype == dtype
    assert_allclose(
        F.to_dtype(found, torch.float32, True) * 255, wanted, atol=8 if name == "hue" else 2.01
    )


@pytest.mark.parametrize("dtype", [None, torch.float32, torch.float64])
def test_a_blur_is_within_rounding_of_the_exact_one(dtype):
    pixels = np.asarray(image := picture(1)).astype(float)
    wanted = ndimage.gaussian_filter(pixels, (1.5, 4), mode="mirror", radius=(2, 7), axes=(0, 1))
    found = F.gaussian_blur(F.pil_to_tensor(image).to(dtype) if dtype else image, (15, 5), (4, 1.5))
    assert_allclose(
        found.permute(1, 2, 0) if dtype else found, wanted, atol=1e-3 if dtype else 0.501
    )


@pytest.mark.parametrize("steps", MOVES + OTHERS + CHAINS)
def test_a_pipeline_has_torchvisions_draws_and_pixels(steps):
    assert recipes.digest(T, steps) == json.loads(recipes.DIGESTS.read_text())[steps]


@pytest.mark.parametrize("seed", range(150))
def test_fusion_changes_no_pixel(seed):
    rng = np.random.default_rng(seed)
    choices = [
        each for each in MOVES + OTHERS + BLURS if "max_size" not in each and "(-3" not in each
    ]
    choices = [each.replace("31))", "31), pad_if_needed=True)") for each in choices]
    steps = [*rng.choice(choices, 3), *rng.choice(["RandomHorizontalFlip()", "RandomInvert()"], 2)]
    steps += ["RandomVerticalFlip()", "RandomCrop(7, pad_if_needed=True)"]
    tensor = rng.choice(["ToTensor()", "ToImage()", "ToTensor(), Normalize([0.4], [0.3])"])
    steps.insert(rng.integers(len(steps) + 1), tensor)
    fused = build(T, ", ".join(steps))

    def one_by_one(x):
        for step in fused.transforms:
            x = step(x)
        return x

    assert_array_equal(
        drawn(seed, fused, picture(seed))[0], drawn(seed, one_by_one, picture(seed))[0]
    )


def test_only_the_pixels_that_survive_are_computed(monkeypatch):
    calls = []

    def spy(function):
        def call(x, **arguments):
            result = function(x, **arguments)
            calls.append((function.__name__, result.shape))
            return result

        monkeypatch.setattr(ops, function.__name__, call)

    for function in (ops.resize, ops.lut, ops.flip, ops.adjust_color):
        spy(function)
    steps = "Resize(900), ColorJitter(hue=0.1), RandomInvert(1), RandomHorizontalFlip(1), "
    build(T, f"{steps} RandomPosterize(4, 1), {recipes.FLOATS}, CenterCrop(8)")(picture(0))
    assert calls == [(name, (3, 8, 8)) for name in ("resize", "flip", "adjust_color", "lut")]


@pytest.mark.parametrize("crop", range(28, 33))
def test_preprocess_can_crop_as_torchvision_does(crop):
    pipeline = T.Compose([T.Resize(40), T.CenterCrop(crop), T.ToTensor(), T.Normalize(MEAN, STD)])
    found = ops.preprocess(picture(crop), 40, crop, MEAN, STD, crop_rounding="round")
    assert_array_equal(found[0], pipeline(picture(crop)))


def test_gradients_flow_through_a_float_tensor():
    x = torch.rand(3, 20, 20, requires_grad=True)
    steps = (
        "RandomResizedCrop(9), RandomHorizontalFlip(1), GaussianBlur(3), Pad(1), ColorJitter(.1)"
    )
    build(T, f"{steps}, Normalize(MEAN, STD)")(x).sum().backward()
    assert x.grad.abs().sum() > 0
