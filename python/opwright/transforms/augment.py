"""The transforms that pick among fourteen changes, each of which has a scale of strengths."""

import enum
import functools
import math
from typing import Any, ClassVar, NamedTuple

import torch

from opwright.transforms import arguments, draws, warps
from opwright.transforms.arguments import Interpolation
from opwright.transforms.base import Transform
from opwright.transforms.colour import on_images
from opwright.transforms.geometry import rotation_of, warp_all
from opwright.transforms.policies import POLICIES, AutoAugmentPolicy
from opwright.transforms.sample import Sample
from opwright.transforms.targets.formulas import white
from opwright.transforms.targets.tensor import TensorImage

_MOVES = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate")
_FACTORS = {
    "Brightness": "brightness",
    "Color": "saturation",
    "Contrast": "contrast",
    "Sharpness": "sharpness",
}
# A draw is an index into this.
_CHOICES = ("Identity", *_MOVES, *_FACTORS, "Posterize", "Solarize", "AutoContrast", "Equalize")
_WITHOUT_STRENGTH = ("Identity", "AutoContrast", "Equalize", "Invert")


class _Strongest(NamedTuple):
    shear: float
    shift: float | None  # in pixels; or else 150 of every 331
    degrees: float
    factor: float  # added to 1, or taken from it
    bits_lost: int


@functools.lru_cache(maxsize=256)
def _scale(weakest: float, strongest: float, bins: int) -> list[float]:
    return torch.linspace(weakest, strongest, bins).tolist()


class _Augment(Transform):
    _STRONGEST: ClassVar = _Strongest(0.3, None, 30.0, 0.9, 4)

    def __init__(self, interpolation: Interpolation, fill: Any) -> None:
        super().__init__()
        arguments.interpolation(interpolation)
        self.interpolation, self.fill = interpolation, fill

    def _amount(self, name: str, strength: int, bins: int, size: warps.Size) -> float:
        most = self._STRONGEST
        if name == "Posterize":
            return round(8 - strength / ((bins - 1) / most.bits_lost))
        if name == "Solarize":
            return _scale(1.0, 0.0, bins)[strength]
        if name.startswith("Translate"):
            end = most.shift or 150 / 331 * size[name == "TranslateX"]
        else:
            end = (
                most.factor
                if name in _FACTORS
                else most.degrees
                if name == "Rotate"
                else most.shear
            )
        amount = _scale(0.0, end, bins)[strength]
        return -amount if draws.at_most(0.5) else amount

    def _move(self, sample: Sample, name: str, amount: float) -> None:
        along, still = (1, 0) if name.endswith("X") else (0, 1), (0.0, 0.0)
        if name == "Rotate":
            warp = rotation_of(sample, amount, False, None)
        elif name.startswith("Shear"):
            shear = [math.degrees(math.atan(amount)) * k for k in along]
            warp = warps.affine(sample.size, 0.0, still, 1.0, shear, (0.0, 0.0))
        else:
            warp = warps.affine(
                sample.size, 0.0, [int(amount) * k for k in along], 1.0, still, None
            )
        warp_all(sample, warp, self.interpolation, self.fill)

    def _change(self, sample: Sample, name: str, strength: int, bins: int) -> None:
        if name in _WITHOUT_STRENGTH:
            if name != "Identity":
                on_images(sample, name.lower())
            return
        amount = self._amount(name, strength, bins, sample.size)
        if name in _MOVES:
            self._move(sample, name, amount)
        elif name in _FACTORS:
            on_images(sample, _FACTORS[name], 1 + amount)
        elif name == "Posterize":
            on_images(sample, "posterize", amount)
        else:
            for image in sample.images:
                top = white(image.dtype) if isinstance(image, TensorImage) else 255
                image.solarize(amount * top)


def _bins(count: int) -> int:
    if count < 2:
        raise ValueError(f"num_magnitude_bins is {count}; supported: 2 or more")
    return count


class RandAugment(_Augment):
    """`num_ops` changes, all of one strength."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = "nearest",
        fill: Any = None,
    ) -> None:
        super().__init__(interpolation, fill)
        if not isinstance(num_ops, int) or num_ops < 0:
            raise ValueError(f"num_ops is {num_ops!r}; give a whole number of 0 or more")
        if magnitude not in range(_bins(num_magnitude_bins)):
            raise ValueError(f"magnitude is {magnitude}; supported: 0 to {num_magnitude_bins - 1}")
        self.num_ops, self.magnitude = num_ops, int(magnitude)
        self.num_magnitude_bins = num_magnitude_bins

    def _act(self, sample: Sample, spread: bool) -> None:
        for _ in range(self.num_ops):
            name = _CHOICES[draws.integer(0, len(_CHOICES))]
            self._change(sample, name, self.magnitude, self.num_magnitude_bins)


class TrivialAugmentWide(_Augment):
    """One change, of a random strength."""

    _STRONGEST: ClassVar = _Strongest(0.99, 32.0, 135.0, 0.99, 6)

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = "nearest",
        fill: Any = None,
    ) -> None:
        super().__init__(interpolation, fill)
        self.num_magnitude_bins = _bins(num_magnitude_bins)

    def _act(self, sample: Sample, spread: bool) -> None:
        name, bins = _CHOICES[draws.integer(0, len(_CHOICES))], self.num_magnitude_bins
        self._change(sample, name, 0 if name in _WITHOUT_STRENGTH else draws.integer(0, bins), bins)


class AutoAugment(_Augment):
    """One of a learned policy's 25 pairs of changes."""

    def __init__(
        self,
        policy: enum.Enum | str = AutoAugmentPolicy.IMAGENET,
        interpolation: Interpolation = "nearest",
        fill: Any = None,
    ) -> None:
        super().__init__(interpolation, fill)
        self.policy = AutoAugmentPolicy(getattr(policy, "value", policy))

    def _act(self, sample: Sample, spread: bool) -> None:
        pairs = POLICIES[self.policy.value]
        for name, probability, strength in pairs[draws.integer(0, len(pairs))]:
            if draws.at_most(probability):
                self._change(sample, name, strength, 10)
