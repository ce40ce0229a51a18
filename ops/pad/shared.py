"""The arguments of `pad`, as OpenCV takes them."""

from collections.abc import Sequence

BORDERS = {"constant": 0, "replicate": 1, "reflect": 2, "wrap": 3, "reflect101": 4}


def four_sides(padding: Sequence[int]) -> tuple[int, int, int, int]:
    """Top, bottom, left and right."""
    top, bottom, left, right = (side for side in padding for _ in range(4 // len(padding)))
    return top, bottom, left, right


def for_each_channel(value: Sequence[float]) -> list[float]:
    """OpenCV would give one number to the first channel alone."""
    return list(value) * (4 if len(value) == 1 else 1)
