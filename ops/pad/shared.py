"""The padding of `pad`, as OpenCV takes it."""

from collections.abc import Sequence


def four_sides(padding: Sequence[int]) -> tuple[int, int, int, int]:
    """Top, bottom, left and right."""
    top, bottom, left, right = (side for side in padding for _ in range(4 // len(padding)))
    return top, bottom, left, right
