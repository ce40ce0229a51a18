"""Where a test tensor's elements lie in memory."""

from dataclasses import dataclass

import numpy as np

AT_END = -1  # the offset of a tensor whose last byte is the last before an unmapped page
STYLES = ("dense", "aligned", "offset", "padded", "strided", "reversed", "transposed")
# More than a signed 32-bit index holds; and two such steps are more than an unsigned one does.
WIDE_STRIDE = 2**31 + 1024


@dataclass(frozen=True)
class Placement:
    strides: tuple[int, ...]
    offset: int = AT_END  # in bytes, from the start of a page


def strides_of(
    shape: tuple[int, ...], order: list[int], step: int = 1, padding: int = 0
) -> list[int]:
    """`order` lists the dimensions from the fastest to the slowest."""
    strides = [0] * len(shape)
    for dim in order:
        strides[dim] = step
        step = step * max(shape[dim], 1) + padding
    return strides


def place(rng: np.random.Generator, shape: tuple[int, ...], itemsize: int, style: str) -> Placement:
    order = list(reversed(range(len(shape))))
    strides = strides_of(shape, order)
    if style == "padded":
        # The innermost dimension of an image is a pixel, and must stay whole to test a crop.
        strides = strides_of(shape, order, padding=int(rng.choice([1, 3, 16])))
        if len(shape) > 2 and rng.random() < 0.7:
            whole = strides_of(
                (*shape[:-2], shape[-2] * shape[-1]), [d - 1 for d in order[:-1]], padding=16
            )
            strides = [*whole[:-1], max(shape[-1], 1), 1]
    elif style == "strided":
        strides = strides_of(shape, order, step=int(rng.integers(2, 4)))
    elif style == "reversed":
        flipped = rng.integers(0, max(len(shape), 1))
        strides = [-s if d == flipped or rng.random() < 0.3 else s for d, s in enumerate(strides)]
    elif style == "transposed":
        turn = int(rng.integers(1, max(len(shape), 2)))
        strides = strides_of(shape, order[turn:] + order[:turn])
    elif style in ("wide", "wide_inner"):
        candidates = [d for d, size in enumerate(shape) if 2 <= size <= 4]
        if candidates:
            wide = candidates[0 if style == "wide" else -1]
            strides = strides_of(shape, [d for d in order if d != wide])
            strides[wide] = WIDE_STRIDE
    offsets = {"aligned": 0, "offset": itemsize, "byte_offset": 1, "padded": 0}
    return Placement(tuple(strides), offsets.get(style, AT_END))
