"""The forms that torchvision's arguments take, each read into one."""

import enum
import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any

from opwright.transforms.targets.base import BORDERS, Sides
from opwright.transforms.targets.pillow import RESAMPLING
from opwright.transforms.warps import Size


class InterpolationMode(enum.Enum):
    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation = enum.Enum | str | int
Numbers = float | Sequence[float]
Integers = int | Sequence[int]

_NAMES: dict[Any, str] = {
    **{int(number): name for name, number in reversed(RESAMPLING.items())},
    **{name: name for name in RESAMPLING},
}


def interpolation(given: Interpolation) -> str:
    """From ours, torchvision's, Pillow's, or a name."""
    name = _NAMES.get(getattr(given, "value", given))
    if name is None:
        raise ValueError(f"interpolation is {given!r}; supported: {', '.join(RESAMPLING)}")
    return name


def several(name: str, given: Any, lengths: tuple[int, ...]) -> list[Any]:
    """A single number counts as a list of one."""
    values = list(given) if isinstance(given, Sequence) else [given]
    are_finite = all(isinstance(v, numbers.Real) and math.isfinite(v) for v in values)
    if len(values) not in lengths or not are_finite:
        counts = " or ".join(map(str, lengths))
        raise ValueError(f"{name} is {given!r}; give {counts} finite numbers")
    return values


def integers(name: str, given: Integers, lengths: tuple[int, ...]) -> list[int]:
    values = several(name, given, lengths)
    if any(value != int(value) for value in values):
        raise ValueError(f"{name} is {given!r}; give whole numbers")
    return [operator.index(int(value)) for value in values]


def lengths(name: str, given: Integers) -> list[int]:
    if min(values := integers(name, given, (1, 2))) < 1:
        raise ValueError(f"{name} is {given!r}; a side must be 1 or more")
    return values


def size(name: str, given: Integers) -> Size:
    values = lengths(name, given)
    return values[0], values[-1]


def sides(padding: Integers) -> Sides:
    left, top, right, bottom = (integers("padding", padding, (1, 2, 4)) * 4)[:4]
    return left, top, right, bottom


def padding_mode(given: str) -> str:
    if given not in BORDERS:
        raise ValueError(f"padding_mode is {given!r}; supported: {', '.join(BORDERS)}")
    return given


def interval(
    name: str, given: Numbers, least: float = -math.inf, most: float = math.inf
) -> tuple[float, float]:
    low, high = several(name, given, (2,))
    if not least <= low <= high <= most:
        raise ValueError(f"{name} is {given!r}; give a rising pair from {least:g} to {most:g}")
    return float(low), float(high)


def angles(name: str, given: Numbers, counts: tuple[int, ...] = (2,)) -> list[float]:
    """Intervals, one after another. A single number reaches as far to each side."""
    values = several(name, given, counts) if isinstance(given, Sequence) else [-given, given]
    return [end for k in range(0, len(values), 2) for end in interval(name, values[k : k + 2])]


def point(name: str, given: Sequence[float] | None) -> list[float] | None:
    return None if given is None else several(name, given, (2,))


def at_least_zero(name: str, given: float) -> float:
    if not 0 <= given < math.inf:
        raise ValueError(f"{name} is {given}; give a finite number of 0 or more")
    return float(given)


def bits(given: int) -> int:
    if given not in range(9):
        raise ValueError(f"bits is {given!r}; supported: 0 to 8")
    return int(given)
