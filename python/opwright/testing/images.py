"""What the references of image operators share. It uses NumPy, Pillow and OpenCV, and no kernel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

OPENCV_BORDERS = {"constant": 0, "replicate": 1, "reflect": 2, "wrap": 3, "reflect101": 4}


def for_each_channel(value: Sequence[float]) -> list[float]:
    """OpenCV would give one number to the first channel alone."""
    return list(value) * (4 if len(value) == 1 else 1)


def row(values: Sequence[float], dtype: type = np.uint8) -> np.ndarray:
    """An image of one row and one channel."""
    return np.array(values, dtype).reshape(1, -1, 1)


def ranked(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pixels in order, and an image of their ranks. -0 is below 0, and NaN above all."""
    order = np.lexsort((~np.signbit(x).ravel(), x.ravel()))
    return x.ravel()[order], np.argsort(order).reshape(x.shape).astype(np.float32)


def premultiplied(x: np.ndarray) -> np.ndarray:
    """An [H, W, C] image with its colours multiplied by the last channel, rounded to nearest."""
    colours, alpha = x[..., :-1], x[..., -1:]
    if x.dtype == np.float32:
        return np.dstack([colours * alpha, alpha])
    return np.dstack([np.rint(colours * (alpha / np.iinfo(x.dtype).max)), alpha]).astype(x.dtype)


def unpremultiplied(x: np.ndarray) -> np.ndarray:
    """The inverse, rounded down as in Pillow."""
    colours, alpha = x[..., :-1], x[..., -1:]
    if x.dtype == np.float32:
        quotients = colours / alpha
    else:
        opaque = np.iinfo(x.dtype).max
        quotients = np.minimum(colours.astype(np.int64) * opaque // np.maximum(alpha, 1), opaque)
    return np.dstack([np.where(alpha > 0, quotients, colours), alpha]).astype(x.dtype)


@contextmanager
def without_ipp() -> Iterator[None]:
    """Only some builds of OpenCV have Intel's IPP, which rounds differently."""
    import cv2

    had_ipp = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    try:
        yield
    finally:
        cv2.ipp.setUseIPP(had_ipp)


def noise(rng: np.random.Generator, shape: Sequence[int], dtype: type = np.uint8) -> np.ndarray:
    """Integers of the whole range, or standard normal floats."""
    if dtype is np.float32:
        return rng.standard_normal(shape, dtype=np.float32)
    return rng.integers(0, np.iinfo(dtype).max + 1, shape).astype(dtype)


def resized(
    x: np.ndarray,
    size: Sequence[int],
    interpolation: str,
    antialias: bool,
    order: str,
    alpha: bool | None,
) -> np.ndarray:
    """An [H, W, C] image, resized by Pillow if it is antialiased, and otherwise by OpenCV."""
    if alpha and interpolation != "nearest" and x.shape[:2] != tuple(size):
        blended = resized(premultiplied(x), size, interpolation, antialias, order, alpha=False)
        return unpremultiplied(blended)
    if antialias and interpolation != "nearest":
        return np.dstack(
            [_pillow(x[..., c], size, interpolation, order) for c in range(x.shape[2])]
        )
    import cv2

    flag = cv2.INTER_NEAREST_EXACT if interpolation == "nearest" else cv2.INTER_LINEAR_EXACT
    with without_ipp():
        return np.atleast_3d(cv2.resize(np.ascontiguousarray(x), size[::-1], interpolation=flag))


def _pillow(plane: np.ndarray, size: Sequence[int], interpolation: str, order: str) -> np.ndarray:
    from PIL import Image

    def to_size(plane: np.ndarray, height: int, width: int) -> np.ndarray:
        image = Image.fromarray(np.ascontiguousarray(plane))
        return np.asarray(image.resize((width, height), Image.Resampling[interpolation.upper()]))

    if plane.dtype != np.int32:
        if order == "horizontal_first":
            plane = to_size(plane, len(plane), size[1])
        return to_size(plane, *size)
    # On x86, Pillow turns a sum above the range of int32 into its lowest value, in either pass.
    rows_lost, columns_lost = np.subtract(plane.shape, size)
    vertical_first = order == "auto" and rows_lost > max(0, 2 * columns_lost)
    for step in ((size[0], plane.shape[1]) if vertical_first else (len(plane), size[1]), size):
        whole, rough = to_size(plane, *step), to_size(plane.astype(np.float32), *step)
        plane = np.where((whole == -(2**31)) & (rough > 0), np.int32(2**31 - 1), whole)
    return plane
