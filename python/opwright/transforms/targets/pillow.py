"""A Pillow image of a rarer mode, such as a palette mask or RGBA. Pillow itself computes it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageOps

from opwright.transforms.targets.base import Fill, Sides, Target, for_each_channel
from opwright.transforms.targets.plan import Window, run
from opwright.transforms.targets.tensor import TensorImage
from opwright.transforms.warps import Size, Warp

RESAMPLING = {each.name.lower(): each for each in Image.Resampling}
RESAMPLING["nearest-exact"] = Image.Resampling.NEAREST


def gamma_table(gamma: float, gain: float) -> np.ndarray:
    levels = [(256 - 1e-3) * gain * (level / 255) ** gamma for level in range(256)]
    return np.clip(levels, 0, 255).astype(np.uint8)


class OtherPicture(Target):
    kind = "Pillow"

    def __init__(self, image: Image.Image) -> None:
        self._image = image

    @property
    def size(self) -> Size:
        return self._image.height, self._image.width

    @property
    def channels(self) -> int:
        return len(self._image.getbands())

    def _colour(self, fill: Fill) -> Any:
        values = for_each_channel(fill, self.channels)
        values = values if self._image.mode == "F" else tuple(map(int, values))
        return values if self.channels > 1 else values[0]

    def _as_tensor(self, change: Callable[[TensorImage], None]) -> None:
        tensor, old = self.to_tensor(), self._image
        change(tensor)
        run([tensor.plan])
        pixels = np.asarray(tensor.plan.source).transpose(1, 2, 0)
        data = np.packbits(pixels[..., 0], axis=1) if old.mode == "1" else pixels
        self._image = Image.frombytes(old.mode, tensor.size[::-1], data.tobytes())
        self._image.info.update(old.info)
        if palette := old.getpalette():
            self._image.putpalette(palette)

    def crop(self, top: int, left: int, height: int, width: int) -> None:
        self._image = self._image.crop((left, top, left + width, top + height))

    def pad(self, sides: Sides, fill: Fill, mode: str) -> None:
        if mode == "constant":
            self._image = ImageOps.expand(self._image, sides, self._colour(fill))
        else:
            self._as_tensor(lambda tensor: tensor.pad(sides, 0, mode))

    def flip(self, direction: str) -> None:
        self._image = (ImageOps.flip if direction == "vertical" else ImageOps.mirror)(self._image)

    def resize(self, size: Size, interpolation: str, antialias: bool) -> None:
        self._image = self._image.resize(size[::-1], RESAMPLING[interpolation])

    def warp(self, warp: Warp, interpolation: str, fill: Fill) -> None:
        method = Image.Transform.AFFINE if warp.centred else Image.Transform.PERSPECTIVE
        self._image = self._image.transform(
            warp.size[::-1],
            method,
            warp.coefficients,
            RESAMPLING[interpolation],
            fillcolor=self._colour(fill),
        )

    def brightness(self, factor: float) -> None:
        self._image = ImageEnhance.Brightness(self._image).enhance(factor)

    def contrast(self, factor: float) -> None:
        self._image = ImageEnhance.Contrast(self._image).enhance(factor)

    def saturation(self, factor: float) -> None:
        self._image = ImageEnhance.Color(self._image).enhance(factor)

    def sharpness(self, factor: float) -> None:
        self._image = ImageEnhance.Sharpness(self._image).enhance(factor)

    def hue(self, shift: float) -> None:
        if self._image.mode not in ("L", "1", "I", "F"):
            table = [*((h + int(shift * 255)) % 256 for h in range(256)), *range(256), *range(256)]
            self._image = self._image.convert("HSV").point(table).convert(self._image.mode)

    def gamma(self, gamma: float, gain: float) -> None:
        table = gamma_table(gamma, gain).tolist() * 3
        self._image = self._image.convert("RGB").point(table).convert(self._image.mode)

    def invert(self) -> None:
        self._image = ImageOps.invert(self._image)

    def posterize(self, bits: int) -> None:
        self._image = ImageOps.posterize(self._image, bits)

    def solarize(self, threshold: Any) -> None:
        self._image = ImageOps.solarize(self._image, threshold)

    def autocontrast(self) -> None:
        self._image = ImageOps.autocontrast(self._image)

    def equalize(self) -> None:
        self._image = ImageOps.equalize(self._image)

    def grayscale(self, channels: int) -> None:
        self._image = self._image.convert("L").convert("L" if channels == 1 else "RGB")

    def to_rgb(self) -> None:
        self._image = self._image.convert("RGB")

    def blur(self, ksize: Size, sigma: tuple[float, float]) -> None:
        self._as_tensor(lambda tensor: tensor.blur(ksize, sigma))

    def erase(self, window: Window, values: torch.Tensor, inplace: bool) -> None:
        self._as_tensor(lambda tensor: tensor.erase(window, values, True))

    def to_tensor(self) -> TensorImage:
        return TensorImage.of_array(np.array(self._image))

    def result(self) -> Any:
        return self._image
