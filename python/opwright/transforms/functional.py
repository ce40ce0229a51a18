"""The steps without their draws, as in `torchvision.transforms.v2.functional`.

Each takes what a transform takes, so a list or a batch is one call.
"""

from collections.abc import Sequence
from typing import Any

import torch

from opwright.transforms import arguments, colour, conversion, geometry, warps
from opwright.transforms.arguments import Integers, Interpolation, Numbers
from opwright.transforms.arguments import InterpolationMode as InterpolationMode
from opwright.transforms.base import transformed
from opwright.transforms.sample import Sample


def _on_images(inpt: Any, method: str, *given: Any) -> Any:
    return transformed(inpt, lambda sample: colour.on_images(sample, method, *given))


def resize(
    inpt: Any,
    size: Integers | None,
    interpolation: Interpolation = "bilinear",
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    return geometry.Resize(size, interpolation, max_size, antialias)(inpt)


def crop(inpt: Any, top: int, left: int, height: int, width: int) -> Any:
    return transformed(inpt, lambda sample: geometry.crop_all(sample, (top, left, height, width)))


def center_crop(inpt: Any, output_size: Integers) -> Any:
    return geometry.CenterCrop(output_size)(inpt)


def resized_crop(
    inpt: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Integers,
    interpolation: Interpolation = "bilinear",
    antialias: bool | None = True,
) -> Any:
    return resize(crop(inpt, top, left, height, width), size, interpolation, None, antialias)


def pad(inpt: Any, padding: Integers, fill: Any = None, padding_mode: str = "constant") -> Any:
    return geometry.Pad(padding, fill, padding_mode)(inpt)


def horizontal_flip(inpt: Any) -> Any:
    return transformed(inpt, lambda sample: geometry.flip_all(sample, "horizontal"))


def vertical_flip(inpt: Any) -> Any:
    return transformed(inpt, lambda sample: geometry.flip_all(sample, "vertical"))


hflip, vflip = horizontal_flip, vertical_flip


def rotate(
    inpt: Any,
    angle: float,
    interpolation: Interpolation = "nearest",
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Any = None,
) -> Any:
    (degrees,), pivot = arguments.several("angle", angle, (1,)), arguments.point("center", center)

    def act(sample: Sample) -> None:
        warp = geometry.rotation_of(sample, degrees, expand, pivot)
        geometry.warp_all(sample, warp, interpolation, fill)

    return transformed(inpt, act)


def affine(
    inpt: Any,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Numbers,
    interpolation: Interpolation = "nearest",
    fill: Any = None,
    center: Sequence[float] | None = None,
) -> Any:
    if not scale > 0:
        raise ValueError(f"scale is {scale}; give a positive number")
    slants = arguments.several("shear", shear, (1, 2))
    slants = (slants * 2)[:2] if isinstance(shear, Sequence) else [shear, 0.0]
    shift, pivot = (
        arguments.several("translate", translate, (2,)),
        arguments.point("center", center),
    )

    def act(sample: Sample) -> None:
        warp = warps.affine(sample.size, angle, shift, scale, slants, pivot)
        geometry.warp_all(sample, warp, interpolation, fill)

    return transformed(inpt, act)


def perspective(
    inpt: Any,
    startpoints: Sequence[Sequence[float]] | None,
    endpoints: Sequence[Sequence[float]] | None,
    interpolation: Interpolation = "bilinear",
    fill: Any = None,
    coefficients: Sequence[float] | None = None,
) -> Any:
    def act(sample: Sample) -> None:
        if coefficients is None:
            warp = warps.perspective(sample.size, startpoints or (), endpoints or ())
        elif startpoints or endpoints:
            raise ValueError("give the corners or the coefficients, not both")
        else:
            warp = warps.Warp(
                tuple(arguments.several("coefficients", coefficients, (8,))), sample.size
            )
        geometry.warp_all(sample, warp, interpolation, fill)

    return transformed(inpt, act)


def adjust_brightness(inpt: Any, brightness_factor: float) -> Any:
    return _on_images(
        inpt, "brightness", arguments.at_least_zero("brightness_factor", brightness_factor)
    )


def adjust_contrast(inpt: Any, contrast_factor: float) -> Any:
    return _on_images(inpt, "contrast", arguments.at_least_zero("contrast_factor", contrast_factor))


def adjust_saturation(inpt: Any, saturation_factor: float) -> Any:
    return _on_images(
        inpt, "saturation", arguments.at_least_zero("saturation_factor", saturation_factor)
    )


def adjust_sharpness(inpt: Any, sharpness_factor: float) -> Any:
    return _on_images(
        inpt, "sharpness", arguments.at_least_zero("sharpness_factor", sharpness_factor)
    )


def adjust_hue(inpt: Any, hue_factor: float) -> Any:
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor is {hue_factor}; supported: -0.5 to 0.5")
    return _on_images(inpt, "hue", hue_factor)


def adjust_gamma(inpt: Any, gamma: float, gain: float = 1) -> Any:
    return _on_images(inpt, "gamma", arguments.at_least_zero("gamma", gamma), gain)


def invert(inpt: Any) -> Any:
    return _on_images(inpt, "invert")


def posterize(inpt: Any, bits: int) -> Any:
    return _on_images(inpt, "posterize", arguments.bits(bits))


def solarize(inpt: Any, threshold: float) -> Any:
    return _on_images(inpt, "solarize", threshold)


def autocontrast(inpt: Any) -> Any:
    return _on_images(inpt, "autocontrast")


def equalize(inpt: Any) -> Any:
    return _on_images(inpt, "equalize")


def rgb_to_grayscale(inpt: Any, num_output_channels: int = 1) -> Any:
    return _on_images(inpt, "grayscale", colour.grey_channels(num_output_channels))


def gaussian_blur(inpt: Any, kernel_size: Integers, sigma: Numbers | None = None) -> Any:
    size = colour.odd_size(kernel_size)
    given = [0.15 * side + 0.35 for side in size] if sigma is None else sigma
    if min(deviations := arguments.several("sigma", given, (1, 2))) <= 0:
        raise ValueError(f"sigma is {sigma}; give positive numbers")
    return _on_images(inpt, "blur", size[::-1], (deviations[-1], deviations[0]))


def erase(inpt: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    return _on_images(inpt, "erase", (i, j, h, w), torch.as_tensor(v), inplace)


def normalize(inpt: Any, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Any:
    return conversion.Normalize(mean, std, inplace)(inpt)


def to_dtype(inpt: Any, dtype: torch.dtype = torch.float32, scale: bool = False) -> Any:
    return conversion.ToDtype({"others": dtype}, scale)(inpt)


to_image, to_tensor, pil_to_tensor = (
    conversion.ToImage(),
    conversion.ToTensor(),
    conversion.PILToTensor(),
)
