"""What every target has, and the geometry of those made of pixels."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image
import torch

from opwright.transforms.targets.plan import Plan
from opwright.transforms.warps import Size, Warp

Sides = tuple[int, int, int, int]  # left, top, right, bottom
Fill = float | Sequence[float] | None

# Each of torchvision's padding modes, as the operators name it.
BORDERS = {
    "constant": "constant",
    "edge": "replicate",
    "reflect": "reflect101",
    "symmetric": "reflect",
}
_TYPED = ("Image", "Video", "Mask", "BoundingBoxes", "KeyPoints")


@functools.cache
def kind_of_type(cls: Any) -> str:
    """One of `_TYPED` for ours and torchvision's alike, "Pillow", "Tensor", "Array" or "Other"."""
    if issubclass(cls, torch.Tensor):
        names = [base.__name__ for base in cls.__mro__]
        return next((name for name in names if name in _TYPED and "TVTensor" in names), "Tensor")
    if issubclass(cls, PIL.Image.Image):
        return "Pillow"
    return "Array" if issubclass(cls, np.ndarray) else "Other"


def kind_of(value: object) -> str:
    cls: Any = value.__class__
    return kind_of_type(cls)


def for_each_channel(fill: Fill, channels: int) -> tuple[float, ...]:
    values = tuple(fill) if isinstance(fill, Sequence) else (fill or 0,)
    if len(values) not in (1, channels):
        raise ValueError(f"fill has {len(values)} values for an image of {channels} channels")
    return values * (channels // len(values))


class Target(ABC):
    """Its methods change it in place."""

    kind: str
    plan: Plan | None = None

    @property
    @abstractmethod
    def size(self) -> Size: ...

    @abstractmethod
    def crop(self, top: int, left: int, height: int, width: int) -> None:
        """What lies outside the image is zero."""

    @abstractmethod
    def pad(self, sides: Sides, fill: Fill, mode: str) -> None:
        """A negative side crops."""

    @abstractmethod
    def flip(self, direction: str) -> None: ...

    @abstractmethod
    def resize(self, size: Size, interpolation: str, antialias: bool) -> None: ...

    @abstractmethod
    def warp(self, warp: Warp, interpolation: str, fill: Fill) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Completes the plan."""

    @abstractmethod
    def result(self) -> Any:
        """Once the plan has run."""


class Raster(Target):
    plan: Plan

    @property
    def size(self) -> Size:
        return self.plan.height, self.plan.width

    @property
    def channels(self) -> int:
        return self.plan.channels

    @abstractmethod
    def _extend(self, sides: Sides, fill: tuple[float, ...], mode: str) -> None:
        """Adds the step that pads. No side is negative."""

    def crop(self, top: int, left: int, height: int, width: int) -> None:
        if height < 1 or width < 1:
            raise ValueError(f"a crop of {height} x {width} has no pixels")
        # A rectangle far outside is as black as one that just is.
        top, left = min(max(top, -height), self.size[0]), min(max(left, -width), self.size[1])
        beyond = (-left, -top, left + width - self.size[1], top + height - self.size[0])
        if max(beyond) > 0:
            a, b, c, d = (max(side, 0) for side in beyond)
            self.pad((a, b, c, d), 0, "constant")
        self.plan.crop(max(top, 0), max(left, 0), height, width)

    def pad(self, sides: Sides, fill: Fill, mode: str) -> None:
        if min(sides) < 0:
            left, top, right, bottom = (max(-side, 0) for side in sides)
            self.crop(top, left, self.size[0] - top - bottom, self.size[1] - left - right)
        left, top, right, bottom = (max(side, 0) for side in sides)
        if left or top or right or bottom:
            self._extend((left, top, right, bottom), for_each_channel(fill, self.channels), mode)
            self.plan.height += top + bottom
            self.plan.width += left + right
