"""A Pillow image of mode L or RGB. The operators give it Pillow's pixels."""

from typing import Any

import numpy as np
import PIL.Image
import torch

from opwright import ops
from opwright._arrow import pixels_of
from opwright.transforms.targets import formulas
from opwright.transforms.targets.base import BORDERS, Fill, Raster, Sides, for_each_channel
from opwright.transforms.targets.pillow import RESAMPLING, gamma_table
from opwright.transforms.targets.plan import Array, Plan, Window
from opwright.transforms.targets.tensor import TensorImage
from opwright.transforms.warps import Size, Warp

MODES = ("L", "RGB")
_LEVELS = np.arange(256, dtype=np.uint8)[None]


def _planes(image: PIL.Image.Image) -> np.ndarray:
    return np.atleast_3d(pixels_of(image)).transpose(2, 0, 1)


def _image(x: Array) -> PIL.Image.Image:
    pixels = np.asarray(ops.reformat(x, "HWC", layout="CHW"))
    # Not fromarray, whose grey image would be read-only.
    return PIL.Image.frombytes(MODES[len(x) > 1], pixels.shape[1::-1], pixels.data)


def _resized_by_pillow(x: torch.Tensor, size: Size, interpolation: str) -> np.ndarray:
    return _planes(_image(x).resize(size[::-1], RESAMPLING[interpolation]))


def _tripled(x: torch.Tensor) -> torch.Tensor:
    return x.repeat(3, 1, 1)


class Picture(Raster):
    kind = "Pillow"

    def __init__(self, image: PIL.Image.Image) -> None:
        self._given, self._whole = image, _planes(image)
        self.plan = Plan(self._whole)

    def _whole_levels(self, fill: Fill) -> tuple[int, ...]:
        return tuple(min(max(int(v), 0), 255) for v in for_each_channel(fill, self.channels))

    def _extend(self, sides: Sides, fill: tuple[float, ...], mode: str) -> None:
        left, top, right, bottom = sides
        padding, value = (top, bottom, left, right), self._whole_levels(fill)
        self.plan.operator(ops.pad, padding=padding, border=BORDERS[mode], value=value)

    def flip(self, direction: str) -> None:
        self.plan.flip(direction)

    def resize(self, size: Size, interpolation: str, antialias: bool) -> None:
        if interpolation in ("box", "hamming"):
            self.plan.by_torch(_resized_by_pillow, size, interpolation)
            self.plan.height, self.plan.width = size
        else:
            self.plan.resample(ops.resize, size, interpolation=interpolation.removesuffix("-exact"))

    def warp(self, warp: Warp, interpolation: str, fill: Fill) -> None:
        self.plan.resample(
            ops.transform,
            warp.size,
            coefficients=warp.coefficients,
            interpolation=interpolation.removesuffix("-exact"),
            fill=self._whole_levels(fill),
        )

    def brightness(self, factor: float) -> None:
        self.plan.look_up(np.minimum(_LEVELS * np.float32(factor), 255).astype(np.uint8))

    def gamma(self, gamma: float, gain: float) -> None:
        self.plan.look_up(gamma_table(gamma, gain)[None])

    def invert(self) -> None:
        self.plan.look_up(~_LEVELS)

    def posterize(self, bits: int) -> None:
        self.plan.look_up(_LEVELS & (0xFF00 >> bits & 0xFF))

    def solarize(self, threshold: float) -> None:
        self.plan.look_up(np.where(float(threshold) > _LEVELS, _LEVELS, ~_LEVELS))

    def saturation(self, factor: float) -> None:
        if self.channels == 3:
            self.plan.operator(ops.adjust_color, True, mode="saturation", amount=factor)

    def hue(self, shift: float) -> None:
        if self.channels == 3:
            self.plan.operator(ops.adjust_color, True, mode="hue", amount=shift)

    def grayscale(self, channels: int) -> None:
        if self.channels == channels:
            self.saturation(0.0)
        elif channels == 1:
            self.plan.operator(ops.adjust_color, True, mode="gray", amount=0.0)
        else:
            self.plan.by_torch(_tripled)
        self.plan.channels = channels

    def to_rgb(self) -> None:
        if self.channels == 1:
            self.grayscale(3)

    def contrast(self, factor: float) -> None:
        self.plan.operator(ops.adjust_tone, mode="contrast", factor=factor)

    def autocontrast(self) -> None:
        self.plan.operator(ops.adjust_tone, mode="autocontrast", factor=1.0)

    def equalize(self) -> None:
        self.plan.operator(ops.adjust_tone, mode="equalize", factor=1.0)

    def sharpness(self, factor: float) -> None:
        self.plan.operator(ops.sharpness, factor=factor)

    def blur(self, ksize: Size, sigma: tuple[float, float]) -> None:
        self.to_tensor().blur(ksize, sigma)

    def erase(self, window: Window, values: torch.Tensor, inplace: bool) -> None:
        self.plan.by_torch(formulas.erased, window, values, self.plan.has_own_memory())

    def to_tensor(self) -> TensorImage:
        """It continues the same plan."""
        return TensorImage(self.plan, torch.uint8)

    def result(self) -> Any:
        if self.plan.source is self._whole:
            return self._given
        image = _image(self.plan.source)
        image.info.update(self._given.info)
        return image
