"""Images and masks that are tensors. They follow torchvision's arithmetic, which is not Pillow's.

An operator takes a step if it gives that, and torch takes the others.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opwright import ops
from opwright.transforms import tv_tensors
from opwright.transforms.targets import formulas
from opwright.transforms.targets.base import (
    BORDERS,
    Fill,
    Raster,
    Sides,
    for_each_channel,
    kind_of,
)
from opwright.transforms.targets.plan import Plan, Window, as_tensor
from opwright.transforms.warps import Size, Warp

# Functions of a pixel's level and channel alone, each with its further arguments.
Curves = tuple[tuple[Any, ...], ...]


def _applied(x: torch.Tensor, curves: Curves) -> torch.Tensor:
    for function, *arguments in curves:
        x = function(x, *arguments)
    return x


@functools.lru_cache(maxsize=64)
def _table(curves: Curves) -> np.ndarray:
    """The curves on every level of uint8, with each one's own rounding."""
    levels = torch.arange(256, dtype=torch.uint8, device="cpu").view(1, 1, 256)
    return _applied(levels, curves)[:, 0].numpy()


def _overwritten(x: torch.Tensor, curves: Curves) -> torch.Tensor:
    return x.copy_(_applied(x, curves))


def _equalized(x: torch.Tensor) -> torch.Tensor:
    planes = formulas.converted(x.detach(), torch.uint8, True)[:, None]
    return formulas.converted(
        ops.adjust_tone(planes, "equalize", layout="NCHW")[:, 0], x.dtype, True
    )


class TensorImage(Raster):
    def __init__(self, plan: Plan, dtype: torch.dtype, like: torch.Tensor | None = None) -> None:
        self.plan, self.dtype, self._like = plan, dtype, like
        self.kind = "Tensor" if like is None else kind_of(like)
        self._leading = None if like is None or like.ndim == 3 else like.shape[:-2]
        self._needs_gradient = like is not None and like.requires_grad
        # Those that wait to become one table. The plan's image is uint8 meanwhile.
        self._curves: Curves = ()

    @classmethod
    def of(cls, x: torch.Tensor) -> "TensorImage":
        if x.ndim < 2:
            raise ValueError(f"an image or a mask has 2 dimensions or more, and this has {x.ndim}")
        planes = x.as_subclass(torch.Tensor).reshape(math.prod(x.shape[:-2]), *x.shape[-2:])
        return cls(Plan(planes), x.dtype, x)

    @classmethod
    def of_array(cls, x: np.ndarray) -> "TensorImage":
        """From [H, W] or [H, W, C]."""
        if x.ndim not in (2, 3):
            raise ValueError(f"an array of shape {list(x.shape)} is no image; give [H, W, C]")
        planes = np.atleast_3d(x).transpose(2, 0, 1)
        tensor = torch.from_numpy(np.array(planes, x.dtype.newbyteorder("="), order="C"))
        return cls(Plan(tensor), tensor.dtype)

    def _suits_operators(self, *dtypes: torch.dtype) -> bool:
        dtype = torch.uint8 if self._curves else self.dtype
        is_at_hand = isinstance(x := self.plan.source, np.ndarray) or x.is_cpu or x.is_cuda
        has_channels = self.channels in (1, 3, 4)
        return dtype in dtypes and has_channels and is_at_hand and not self._needs_gradient

    def _curve(self, *curve: Any) -> None:
        if self._suits_operators(torch.uint8):
            self._curves += (curve,)
        else:
            self.plan.by_torch(*curve)

    def finish(self) -> None:
        if self._curves and self.dtype in (torch.uint8, torch.float32):
            self.plan.look_up(_table(self._curves))
        elif self._curves:
            self.plan.by_torch(_applied, self._curves)
        self._curves = ()

    def _by_torch(self, function: Callable[..., torch.Tensor], *arguments: Any) -> None:
        self.finish()
        self.plan.by_torch(function, *arguments)

    def _extend(self, sides: Sides, fill: tuple[float, ...], mode: str) -> None:
        self.finish()
        if self._suits_operators(torch.uint8, torch.float32):
            left, top, right, bottom = sides
            value = fill if self.dtype.is_floating_point else tuple(map(int, fill))
            padding = (top, bottom, left, right)
            self.plan.operator(ops.pad, padding=padding, border=BORDERS[mode], value=value)
        else:
            self._by_torch(formulas.padded, sides, fill, mode)

    def flip(self, direction: str) -> None:
        if self._suits_operators(torch.uint8, torch.float32):
            self.plan.flip(direction)
        else:
            self._by_torch(torch.flip, (1 if direction == "vertical" else 2,))

    def resize(self, size: Size, interpolation: str, antialias: bool) -> None:
        if interpolation in ("box", "hamming"):
            raise ValueError(f"{interpolation} interpolation needs a Pillow image, not a tensor")
        self.finish()
        filters = antialias and not interpolation.startswith("nearest")
        if filters and self._suits_operators(torch.uint8, torch.float32):
            self.plan.resample(
                ops.resize, size, interpolation=interpolation, order="horizontal_first"
            )
        else:
            self._by_torch(formulas.resized, size, interpolation, antialias)
            self.plan.height, self.plan.width = size

    def warp(self, warp: Warp, interpolation: str, fill: Fill) -> None:
        if interpolation not in ("nearest", "bilinear"):
            raise ValueError(f"a tensor is warped by nearest or bilinear, not by {interpolation}")
        colour = None if fill is None else for_each_channel(fill, self.channels)
        self._by_torch(formulas.warped, warp, interpolation, colour)
        self.plan.height, self.plan.width = warp.size

    def _is_coloured(self) -> bool:
        if self.channels not in (1, 3):
            raise ValueError(f"colours need 1 or 3 channels, and the image has {self.channels}")
        return self.channels == 3

    def brightness(self, factor: float) -> None:
        self._is_coloured()
        self._curve(formulas.brightened, factor)

    def gamma(self, gamma: float, gain: float) -> None:
        self._curve(formulas.gamma_corrected, gamma, gain)

    def invert(self) -> None:
        self._curve(formulas.inverted)

    def posterize(self, bits: int) -> None:
        self._curve(formulas.posterized, bits)

    def solarize(self, threshold: float) -> None:
        if threshold > (white := formulas.white(self.dtype)):
            raise ValueError(f"threshold is {threshold}, above white, which is {white} here")
        self._curve(formulas.solarized, threshold)

    def _adjust_color(self, mode: str, amount: float, formula: Callable[..., torch.Tensor]) -> None:
        self.finish()
        if self._suits_operators(torch.uint8, torch.float32):
            self.plan.operator(
                ops.adjust_color, True, mode=mode, amount=amount, arithmetic="torchvision"
            )
        else:
            self._by_torch(formula, amount)

    def saturation(self, factor: float) -> None:
        if self._is_coloured():
            self._adjust_color("saturation", factor, formulas.saturated)

    def hue(self, shift: float) -> None:
        if self._is_coloured():
            self._adjust_color("hue", shift, formulas.hue_shifted)

    def grayscale(self, channels: int) -> None:
        self._is_coloured()
        self._by_torch(formulas.grey, channels)
        self.plan.channels, self._leading = channels, None

    def to_rgb(self) -> None:
        if self.channels == 1:
            self.grayscale(3)

    def contrast(self, factor: float) -> None:
        self._is_coloured()
        self._by_torch(formulas.contrasted, factor)

    def autocontrast(self) -> None:
        self._is_coloured()
        self._by_torch(formulas.autocontrasted)

    def equalize(self) -> None:
        self._by_torch(_equalized)

    def sharpness(self, factor: float) -> None:
        self._is_coloured()
        self._by_torch(formulas.sharpened, factor)

    def blur(self, ksize: Size, sigma: tuple[float, float]) -> None:
        self.finish()
        if not self._suits_operators(torch.uint8, torch.float32) or max(ksize) > 255:
            self._by_torch(formulas.blurred, ksize, sigma)
        elif self.dtype == torch.float32:
            self.plan.operator(ops.gaussian_blur, ksize=ksize, sigma=sigma)
        else:  # in uint8 the operator has OpenCV's weights, of only 8 bits
            self.plan.operator(ops.to_float32)
            self.plan.operator(ops.gaussian_blur, ksize=ksize, sigma=sigma)
            self.plan.operator(ops.to_uint8)

    def erase(self, window: Window, values: torch.Tensor, inplace: bool) -> None:
        self.finish()
        self._by_torch(formulas.erased, window, values, inplace or self.plan.has_own_memory())

    def to_dtype(self, dtype: torch.dtype, scale: bool) -> None:
        if dtype != self.dtype:
            self._curve(formulas.converted, dtype, scale)
            self.dtype = dtype

    def divide_by_255(self) -> None:
        self._curve(formulas.divided, torch.get_default_dtype())
        self.dtype = torch.get_default_dtype()

    def rescale(self, factor: float) -> None:
        self._curve(formulas.rescaled, factor)
        self.dtype = torch.float32

    def normalize(self, mean: tuple[float, ...], std: tuple[float, ...], inplace: bool) -> None:
        if not self.dtype.is_floating_point:
            raise TypeError(
                f"Normalize needs floats, and the image is {self.dtype}. "
                "Put ToDtype(torch.float32, scale=True) before it"
            )
        channels = max(len(mean), len(std), self.channels)
        if {len(mean), len(std), self.channels} - {1, channels}:
            raise ValueError(
                f"Normalize has {len(mean)} means and {len(std)} deviations "
                f"for an image of {self.channels} channels"
            )
        if channels > self.channels:
            self._by_torch(formulas.normalised, mean, std)
            self.plan.channels, self._leading = channels, None
        elif inplace and not self._curves and not self._needs_gradient:
            self._by_torch(_overwritten, ((formulas.normalised, mean, std),))
        else:
            self._curve(formulas.normalised, mean, std)

    def retype(self, kind: str) -> None:
        """To "Image" or "Tensor"."""
        self.kind, self._like = kind, None
        self._leading = None if kind == "Image" else self._leading

    def result(self) -> Any:
        x = as_tensor(self.plan.source)
        if self._leading is not None:
            x = x.reshape(*self._leading, *self.size)
        if self._like is not None:
            return tv_tensors.wrap(x, like=self._like)
        return x.as_subclass(tv_tensors.Image) if self.kind == "Image" else x


class Mask(TensorImage):
    def resize(self, size: Size, interpolation: str, antialias: bool) -> None:
        super().resize(
            size, interpolation if interpolation == "nearest-exact" else "nearest", False
        )

    def warp(self, warp: Warp, interpolation: str, fill: Fill) -> None:
        super().warp(warp, "nearest", fill)
