"""The transforms that move pixels. Masks and boxes follow."""

import math
from collections.abc import Sequence
from typing import Any

from opwright.transforms import arguments, draws, warps
from opwright.transforms.arguments import Integers, Interpolation, Numbers
from opwright.transforms.base import Sometimes, Transform
from opwright.transforms.sample import Sample, for_kind
from opwright.transforms.targets.base import Sides
from opwright.transforms.targets.plan import Window
from opwright.transforms.warps import Size, Warp


def crop_all(sample: Sample, window: Window) -> None:
    for target in sample.some_targets():
        target.crop(*window)


def flip_all(sample: Sample, direction: str) -> None:
    for target in sample.some_targets():
        target.flip(direction)


def pad_all(sample: Sample, sides: Sides, fill: Any, mode: str) -> None:
    for target in sample.some_targets():
        target.pad(sides, for_kind(fill, target), mode)


def warp_all(sample: Sample, warp: Warp, interpolation: Interpolation, fill: Any) -> None:
    name = "nearest" if warp.only_moves else arguments.interpolation(interpolation)
    for target in sample.targets:
        target.warp(warp, name, for_kind(fill, target))


def rotation_of(sample: Sample, angle: float, expand: bool, center: Sequence[float] | None) -> Warp:
    as_pillow = any(image.kind == "Pillow" for image in sample.images)
    return warps.rotation(sample.size, angle, expand, center, as_pillow)


class RandomHorizontalFlip(Sometimes):
    def _act_now(self, sample: Sample, spread: bool) -> None:
        flip_all(sample, "horizontal")


class RandomVerticalFlip(Sometimes):
    def _act_now(self, sample: Sample, spread: bool) -> None:
        flip_all(sample, "vertical")


class Resize(Transform):
    """`size` is (height, width), or the shorter side. `max_size` then limits the longer one."""

    def __init__(
        self,
        size: Integers | None,
        interpolation: Interpolation = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size = None if size is None else arguments.lengths("size", size)
        if max_size is None and size is None:
            raise ValueError("Resize needs size, max_size or both")
        if max_size is not None and self.size and (len(self.size) > 1 or max_size <= self.size[0]):
            raise ValueError(f"max_size is {max_size}; it needs a size that is one smaller number")
        arguments.interpolation(interpolation)
        self.interpolation, self.max_size, self.antialias = interpolation, max_size, antialias

    def _new_size(self, height: int, width: int) -> Size:
        if self.size and len(self.size) == 2:
            return self.size[0], self.size[1]
        short, long = sorted((height, width))
        if self.size:
            short, long = self.size[0], int(self.size[0] * long / short)
        if self.max_size and (not self.size or long > self.max_size):
            short, long = int(self.max_size * short / long), self.max_size
        if not short:
            raise ValueError(f"max_size={self.max_size} leaves no pixels of {height} x {width}")
        return (long, short) if width <= height else (short, long)

    def _act(self, sample: Sample, spread: bool) -> None:
        name = arguments.interpolation(self.interpolation)
        for target in sample.some_targets():
            if (size := self._new_size(*target.size)) != target.size:
                target.resize(size, name, bool(self.antialias))


class CenterCrop(Transform):
    """Half a pixel of offset is rounded to even. A smaller image is padded with zeros."""

    def __init__(self, size: Integers) -> None:
        super().__init__()
        self.size = arguments.size("size", size)

    def _act(self, sample: Sample, spread: bool) -> None:
        for target in sample.some_targets():
            spare = (old - new for old, new in zip(target.size, self.size, strict=True))
            top, left = (round(each / 2) if each > 0 else int(each / 2) for each in spare)
            target.crop(top, left, *self.size)


class Pad(Transform):
    """`padding` is one number, (left and right, top and bottom), or (left, top, right, bottom)."""

    def __init__(self, padding: Integers, fill: Any = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        self.padding, self.fill = arguments.sides(padding), fill
        self.padding_mode = arguments.padding_mode(padding_mode)

    def _act(self, sample: Sample, spread: bool) -> None:
        pad_all(sample, self.padding, self.fill, self.padding_mode)


class RandomCrop(Transform):
    def __init__(
        self,
        size: Integers,
        padding: Integers | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size, self.padding = arguments.size("size", size), arguments.sides(padding or 0)
        self.pad_if_needed, self.fill = pad_if_needed, fill
        self.padding_mode = arguments.padding_mode(padding_mode)

    def _act(self, sample: Sample, spread: bool) -> None:
        (height, width), (left, top, right, bottom) = sample.size, self.padding
        spare = [top + height + bottom - self.size[0], left + width + right - self.size[1]]
        down, across = (max(-each, 0) for each in spare)
        if (down or across) and not self.pad_if_needed:
            raise ValueError(
                f"RandomCrop's size {self.size} is larger than the image, which is {height} x "
                f"{width} before any padding. Pass pad_if_needed=True"
            )
        if any(sides := (left + across, top + down, right + across, bottom + down)):
            pad_all(sample, sides, self.fill, self.padding_mode)
        # What was missing is added on both sides, and so is now to spare.
        y, x = (draws.integer(0, abs(each) + 1) if each else 0 for each in spare)
        crop_all(sample, (y, x, *self.size))


class RandomResizedCrop(Transform):
    """`scale` bounds the crop's share of the area, and `ratio` its width over its height."""

    def __init__(
        self,
        size: Integers,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size, self.scale = arguments.size("size", size), arguments.interval("scale", scale, 0)
        self.ratio = arguments.interval("ratio", ratio, 1e-9)
        arguments.interpolation(interpolation)
        self.interpolation, self.antialias = interpolation, antialias

    def _window(self, height: int, width: int) -> Window:
        for _ in range(10):
            area = height * width * draws.uniform(*self.scale)
            ratio = draws.log_uniform(*self.ratio)
            h, w = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < h <= height and 0 < w <= width:
                return draws.integer(0, height - h + 1), draws.integer(0, width - w + 1), h, w
        h = round(width / self.ratio[0]) if width / height < self.ratio[0] else height
        w = round(height * self.ratio[1]) if width / height > self.ratio[1] else width
        return (height - h) // 2, (width - w) // 2, h, w

    def _act(self, sample: Sample, spread: bool) -> None:
        window, name = self._window(*sample.size), arguments.interpolation(self.interpolation)
        for target in sample.targets:
            target.crop(*window)
            if target.size != self.size:
                target.resize(self.size, name, bool(self.antialias))


class RandomRotation(Transform):
    """Anticlockwise. `center` is (x, y)."""

    def __init__(
        self,
        degrees: Numbers,
        interpolation: Interpolation = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Any = 0,
    ) -> None:
        super().__init__()
        self.degrees, self.center = (
            arguments.angles("degrees", degrees),
            arguments.point("center", center),
        )
        arguments.interpolation(interpolation)
        self.interpolation, self.expand, self.fill = interpolation, expand, fill

    def _act(self, sample: Sample, spread: bool) -> None:
        warp = rotation_of(sample, draws.uniform(*self.degrees), self.expand, self.center)
        warp_all(sample, warp, self.interpolation, self.fill)


class RandomAffine(Transform):
    """`translate` is the largest shift, as shares of the width and the height."""

    def __init__(
        self,
        degrees: Numbers,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Numbers | None = None,
        interpolation: Interpolation = "nearest",
        fill: Any = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        self.degrees = arguments.angles("degrees", degrees)
        self.translate = arguments.point("translate", translate)
        if not all(0 <= share <= 1 for share in self.translate or ()):
            raise ValueError(f"translate is {translate}; supported: two shares from 0 to 1")
        self.scale = None if scale is None else arguments.interval("scale", scale, 1e-9)
        self.shear = None if shear is None else arguments.angles("shear", shear, (2, 4))
        arguments.interpolation(interpolation)
        self.interpolation, self.fill = interpolation, fill
        self.center = arguments.point("center", center)

    def _act(self, sample: Sample, spread: bool) -> None:
        size, angle = sample.size, draws.uniform(*self.degrees)
        shift, shear = [0, 0], [0.0, 0.0]
        for k, share in enumerate(self.translate or ()):
            shift[k] = round(draws.uniform(-share * size[1 - k], share * size[1 - k]))
        scale = draws.uniform(*self.scale) if self.scale else 1.0
        for k in range(len(ends := self.shear or ()) // 2):
            shear[k] = draws.uniform(ends[2 * k], ends[2 * k + 1])
        warp = warps.affine(size, angle, shift, scale, shear, self.center)
        warp_all(sample, warp, self.interpolation, self.fill)


class RandomPerspective(Sometimes):
    """Each corner moves inwards, by up to `distortion_scale` of the way to the middle."""

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: Interpolation = "bilinear",
        fill: Any = 0,
    ) -> None:
        super().__init__(p)
        if not 0 <= distortion_scale <= 1:
            raise ValueError(f"distortion_scale is {distortion_scale}; supported: 0 to 1")
        arguments.interpolation(interpolation)
        self.distortion_scale, self.interpolation, self.fill = distortion_scale, interpolation, fill

    def _coordinate(self, length: int, is_far: int) -> int:
        reach = int(self.distortion_scale * (length // 2)) + 1
        return draws.integer(length - reach, length) if is_far else draws.integer(0, reach)

    def _act_now(self, sample: Sample, spread: bool) -> None:
        (height, width), corners = sample.size, [(0, 0), (1, 0), (1, 1), (0, 1)]
        starts = [(x * (width - 1), y * (height - 1)) for x, y in corners]
        ends = [(self._coordinate(width, x), self._coordinate(height, y)) for x, y in corners]
        warp_all(
            sample, warps.perspective(sample.size, starts, ends), self.interpolation, self.fill
        )
