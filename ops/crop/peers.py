"""What `crop` is timed against. Each peer makes a copy, as `crop` does."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, is_planar, on_each, pillow_images


def _rectangle(
    rank: int, top: int, left: int, size: Sequence[int], layout: str | None
) -> tuple[slice, ...]:
    leading = rank - (2 if is_planar(layout) or rank == 2 else 3)
    return (*[slice(None)] * leading, slice(top, top + size[0]), slice(left, left + size[1]))


def opencv(x: np.ndarray, top: int, left: int, size: Sequence[int], layout: str | None) -> Call:
    """In Python, OpenCV's way to crop is NumPy's: a slice, and its copy."""
    rectangle = _rectangle(x.ndim, top, left, size, layout)
    return lambda: x[rectangle].copy()


def pillow(x: np.ndarray, top: int, left: int, size: Sequence[int], layout: str | None) -> Call:
    box = (left, top, left + size[1], top + size[0])
    return on_each(lambda image: image.crop(box), pillow_images(x, layout))


def torch_eager(x: Tensor, top: int, left: int, size: Sequence[int], layout: str | None) -> Tensor:
    return x[_rectangle(x.ndim, top, left, size, layout)].clone()
