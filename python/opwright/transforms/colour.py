"""The transforms that change pixels where they lie. Masks and boxes pass through."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from opwright.transforms import arguments, draws
from opwright.transforms.arguments import Integers, Numbers
from opwright.transforms.base import Sometimes, Transform
from opwright.transforms.sample import Sample
from opwright.transforms.warps import Size


def on_images(sample: Sample, method: str, *given: Any) -> None:
    for image in sample.some_images():
        getattr(image, method)(*given)


def grey_channels(count: int) -> int:
    if count not in (1, 3):
        raise ValueError(f"a grey image has 1 or 3 channels, not {count}")
    return count


def odd_size(kernel_size: Integers) -> Size:
    """As (width, height), which is how torchvision takes it."""
    size = arguments.size("kernel_size", kernel_size)
    if not size[0] % 2 == size[1] % 2 == 1:
        raise ValueError(f"kernel_size is {kernel_size}; give odd numbers")
    return size


def _range(
    name: str, given: Numbers | None, neutral: float, *bounds: float
) -> tuple[float, float] | None:
    if given is None:
        return None
    if not isinstance(given, Sequence):
        reach = arguments.at_least_zero(name, given)
        given = (max(neutral - reach, 0) if neutral else -reach, neutral + reach)
    ends = arguments.interval(name, given, *bounds)
    return None if ends == (neutral, neutral) else ends


class ColorJitter(Transform):
    """Four changes in a random order. Each is a range, or how far to go from no change."""

    def __init__(
        self,
        brightness: Numbers | None = None,
        contrast: Numbers | None = None,
        saturation: Numbers | None = None,
        hue: Numbers | None = None,
    ) -> None:
        super().__init__()
        self.brightness = _range("brightness", brightness, 1, 0)
        self.contrast = _range("contrast", contrast, 1, 0)
        self.saturation = _range("saturation", saturation, 1, 0)
        self.hue = _range("hue", hue, 0, -0.5, 0.5)

    def _act(self, sample: Sample, spread: bool) -> None:
        names, order = ("brightness", "contrast", "saturation", "hue"), torch.randperm(4).tolist()
        amounts = [
            draws.uniform(*ends) if (ends := getattr(self, name)) else None for name in names
        ]
        for k in order:
            if amounts[k] is not None:
                on_images(sample, names[k], amounts[k])


class Grayscale(Transform):
    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = grey_channels(num_output_channels)

    def _act(self, sample: Sample, spread: bool) -> None:
        on_images(sample, "grayscale", self.num_output_channels)


class RGB(Transform):
    def _act(self, sample: Sample, spread: bool) -> None:
        on_images(sample, "to_rgb")


class RandomGrayscale(Sometimes):
    """The image keeps its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _act_now(self, sample: Sample, spread: bool) -> None:
        for image in sample.some_images():
            image.grayscale(grey_channels(image.channels))


class RandomInvert(Sometimes):
    def _act_now(self, sample: Sample, spread: bool) -> None:
        on_images(sample, "invert")


class RandomEqualize(Sometimes):
    def _act_now(self, sample: Sample, spread: bool) -> None:
        on_images(sample, "equalize")


class RandomAutocontrast(Sometimes):
    def _act_now(self, sample: Sample, spread: bool) -> None:
        on_images(sample, "autocontrast")


class RandomPosterize(Sometimes):
    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = arguments.bits(bits)

    def _act_now(self, sample: Sample, spread: bool) -> None:
        on_images(sample, "posterize", self.bits)


class RandomSolarize(Sometimes):
    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold

    def _act_now(self, sample: Sample, spread: bool) -> None:
        on_images(sample, "solarize", self.threshold)


class RandomAdjustSharpness(Sometimes):
    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.sharpness_factor = arguments.at_least_zero("sharpness_factor", sharpness_factor)

    def _act_now(self, sample: Sample, spread: bool) -> None:
        on_images(sample, "sharpness", self.sharpness_factor)


class GaussianBlur(Transform):
    """`kernel_size` is (width, height), and `sigma` a range."""

    def __init__(self, kernel_size: Integers, sigma: Numbers = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size, ends = odd_size(kernel_size), arguments.several("sigma", sigma, (1, 2))
        self.sigma = arguments.interval("sigma", (ends[0], ends[-1]), 1e-9)

    def _act(self, sample: Sample, spread: bool) -> None:
        sigma = draws.uniform(*self.sigma)
        on_images(sample, "blur", self.kernel_size[::-1], (sigma, sigma))


class RandomErasing(Sometimes):
    """`value` is a number, one for each channel, or "random" for normal noise."""

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Numbers | str = 0.0,
        inplace: bool = False,
    ) -> None:
        super().__init__(p)
        self.scale = arguments.interval("scale", scale, 0, 1)
        self.ratio, self.inplace = arguments.interval("ratio", ratio, 1e-9), inplace
        if isinstance(value, str) and value != "random":
            raise ValueError(f'value is {value!r}; supported: numbers, or "random"')
        values = value if isinstance(value, Sequence) else [value]
        self.value = None if isinstance(value, str) else list(map(float, values))

    def _act_now(self, sample: Sample, spread: bool) -> None:
        channels, (height, width) = sample.channels, sample.images[0].size
        if self.value is not None and len(self.value) not in (1, channels):
            raise ValueError(f"value has {len(self.value)} numbers for {channels} channels")
        for _ in range(10):
            area = height * width * draws.uniform(*self.scale)
            ratio = draws.log_uniform(*self.ratio)
            h, w = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
            if h < height and w < width:
                if self.value is None:
                    values = torch.randn(channels, h, w, dtype=torch.float32)
                else:
                    values = torch.tensor(self.value).view(-1, 1, 1)
                top, left = draws.integer(0, height - h + 1), draws.integer(0, width - w + 1)
                on_images(sample, "erase", (top, left, h, w), values, self.inplace)
                return
