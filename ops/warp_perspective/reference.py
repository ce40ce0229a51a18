"""The oracle for `warp_perspective`: OpenCV, held to its own vector loop."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import (
    OPENCV_BORDERS,
    noise,
    premultiplied,
    row,
    unpremultiplied,
    without_ipp,
)

_FILTERS = ("nearest", "bilinear", "bicubic")
_FARTHEST = 2.0**30


def _positions(to_source: np.ndarray, size: Sequence[int], cubic: bool) -> np.ndarray:
    """Each pixel's x and y, as [2, H, W]."""
    rows, columns = np.indices(size, np.float32)
    sums = np.stack(
        [columns * np.float64(a) + (rows * b + c) for a, b, c in to_source.astype(np.float32)]
    )
    if cubic:
        return np.asarray(sums[:2] * (1 / sums[2]), np.float32)
    return np.asarray(np.float32(sums[:2]) / np.float32(sums[2]))


def reference(
    x: np.ndarray,
    matrix: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    border: str,
    value: Sequence[float],
    inverse: bool,
    alpha: bool | None,
) -> np.ndarray:
    """Warps one [H, W, C] image."""
    import cv2

    radius = _FILTERS.index(interpolation)  # OpenCV's number for it too
    given = np.reshape(matrix, (3, 3)).astype(np.float64)
    pixel = np.full((1, 1, x.shape[2]), value)
    pixel = (np.rint(pixel).clip(0, 255) if x.dtype == np.uint8 else pixel).astype(x.dtype)
    if weighted := alpha and radius:
        x, pixel = premultiplied(x), premultiplied(pixel)
    at = _positions(given if inverse else cv2.invert(given)[1], size, radius == 2)
    clamped = np.fmin(np.fmax(at, -_FARTHEST), _FARTHEST)

    def warp(image: np.ndarray, kind: str) -> np.ndarray:
        outside = (OPENCV_BORDERS[kind], pixel.ravel().tolist())
        # A width of whole vectors leaves no column to the scalar loop, which rounds otherwise.
        whole, flags = (size[1] + -size[1] % 32, size[0]), radius | cv2.WARP_INVERSE_MAP * inverse
        with without_ipp():
            warped = cv2.warpPerspective(image, given, whole, None, flags, *outside)[:, : size[1]]
            if (is_far := (at != clamped).any(axis=0)).any():  # where OpenCV's integers overflow
                far = cv2.remap(image, clamped[0], clamped[1], radius, None, *outside)
                warped[is_far] = far[is_far]
        return np.atleast_3d(warped)

    result = warp(x, border)
    if radius and border == "constant" and x.dtype == np.float32:
        # The same two corrections as in the references of warp_affine and remap.
        if radius == 2:
            framed = np.tile(pixel, (len(x) + 4, x.shape[1] + 4, 1))
            framed[:-4, :-4] = x
            result = np.where(np.isnan(result), warp(framed, "wrap"), result)
        for positions, length in zip(clamped, x.shape[1::-1], strict=True):
            result[(positions < -radius) | (positions >= length + radius - 1)] = pixel[0, 0]
    return unpremultiplied(result) if weighted else result


def _view(
    rng: np.random.Generator, source: Sequence[int], result: Sequence[int], zoom: float
) -> tuple[float, ...]:
    """A matrix that turns and tilts an image about its centre, and puts that at the result's."""
    turn = zoom * np.exp(1j * rng.choice([0, rng.uniform(-0.2, 0.2), rng.uniform(0, 7)]))
    tilt = rng.uniform(-0.3, 0.3, 2) / max(*source[:2], *result[:2]) * min(zoom, 1)
    centred = np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [*tilt, 1]])
    there, back = np.eye(3), np.eye(3)
    there[:2, 2], back[:2, 2] = np.divide(source[1::-1], -2), np.divide(result[1::-1], 2)
    return tuple((back @ centred @ there * rng.choice([1, -3.7])).ravel().tolist())


def arguments(rng: np.random.Generator, x: np.ndarray, inverse: bool) -> dict[str, Any]:
    """Draws a view that keeps much of the image."""
    size = tuple(np.clip(x.shape[:2] + rng.integers(-3, 12, 2), 1, 150).tolist())
    ends = (size, x.shape) if inverse else (x.shape, size)
    levels = rng.integers(-40, 600, rng.choice([1, x.shape[2]])) / 2
    return {
        "matrix": _view(rng, *ends, rng.choice([1, rng.uniform(0.4, 2.5)])),
        "size": size,
        "value": tuple(levels.tolist()) if rng.random() < 0.8 else (0.0,),
        "alpha": (None, False, True)[rng.integers(2 + (x.shape[2] == 4))],
    }


def samples() -> Iterator[dict[str, Any]]:
    """Cases to check by eye, and those that random ones seldom reach."""
    # The result's column c is the source's 4c / (c + 1).
    ramp = {"x": row([0, 30, 60, 90]), "size": (1, 4), "expected": row([0, 60, 80, 90])}
    yield {**ramp, "matrix": (4, 0, 0, 0, 1, 0, 1, 0, 1), "inverse": True}
    yield {**ramp, "matrix": (1, 0, 0, 0, 4, 0, -1, 0, 4)}

    rng, borders = np.random.default_rng(0), itertools.cycle(OPENCV_BORDERS)
    for dtype, channels, interpolation in itertools.product(
        (np.uint8, np.float32), (1, 3, 4), _FILTERS
    ):
        # Tiles within the source, far outside it, and with a source too large to copy.
        for shape, size, zoom in [
            ((90, 120), (37, 96), 1.4),
            ((9, 12), (35, 70), 0.9),
            ((150, 200), (19, 21), 0.07),
        ]:
            yield {
                "x": noise(rng, (*shape, channels), dtype),
                "matrix": _view(rng, shape, size, zoom),
                "size": size,
                "interpolation": interpolation,
                "border": next(borders),
                "value": (300, 0.75, 200.25, 130)[:channels],
                "alpha": channels == 4 and dtype is np.uint8,
            }

    # The horizon crosses the result, and passes through pixels, where the divisor is 0.
    for interpolation, border in itertools.product(_FILTERS, OPENCV_BORDERS):
        yield {
            "x": noise(rng, (9, 11, 3)),
            "matrix": (1, 0.5, -8, 0.25, 1, -2, -0.125, 0, 1),
            "size": (6, 20),
            "interpolation": interpolation,
            "border": border,
            "inverse": True,
        }

    # Bands that do not start at the top.
    large = noise(rng, (200, 200, 3))
    yield {"x": large, "matrix": _view(rng, large.shape, large.shape, 1), "size": (200, 200)}
