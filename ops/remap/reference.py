"""The oracle for `remap`: OpenCV."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import OPENCV_BORDERS, for_each_channel, noise, row, without_ipp

_FILTERS = ("nearest", "bilinear", "bicubic")
_FARTHEST = 2.0**30


def reference(
    x: np.ndarray,
    map_x: np.ndarray,
    map_y: np.ndarray,
    interpolation: str,
    border: str,
    value: Sequence[float],
) -> np.ndarray:
    """Samples one [H, W, C] image."""
    import cv2

    radius = _FILTERS.index(interpolation)  # OpenCV's number for it too
    maps = np.fmin(np.fmax(np.stack([map_x, map_y])[..., 0], -_FARTHEST), _FARTHEST)

    def sampled(image: np.ndarray, kind: str) -> np.ndarray:
        how = (radius, None, OPENCV_BORDERS[kind], for_each_channel(value))
        with without_ipp():
            return np.atleast_3d(cv2.remap(image, maps[0], maps[1], *how))

    result = sampled(x, border)
    if radius and border == "constant" and x.dtype == np.float32:
        # At an edge, OpenCV's bicubic turns an infinity into NaN; within a frame of real pixels it
        # does not. And where all taps miss the image, it may blend copies of the constant.
        if radius == 2 and np.isnan(result).any():
            framed = np.full((len(x) + 4, x.shape[1] + 4, x.shape[2]), value, x.dtype)
            framed[:-4, :-4] = x
            result = np.where(np.isnan(result), sampled(framed, "wrap"), result)
        ends = np.reshape(x.shape[1::-1], (2, 1, 1)) + radius - 1
        result[((maps < -radius) | (maps >= ends)).any(axis=0)] = value
    return result


def arguments(
    rng: np.random.Generator, x: np.ndarray, map_x: np.ndarray, map_y: np.ndarray
) -> dict[str, Any]:
    """Spreads the maps' elements over the image and a little beyond, often on halves."""

    def spread(given: np.ndarray, length: int) -> np.ndarray:
        at = rng.uniform(-3, length + 2, given.shape)
        at = np.where(rng.random(given.shape) < 0.3, np.rint(2 * at) / 2, at)
        return np.where(np.abs(given) < 100, at, given)

    value = rng.integers(-40, 600, rng.choice([1, x.shape[2]])) / 2 * (rng.random() < 0.8)
    return {
        "map_x": spread(map_x, x.shape[1]),
        "map_y": spread(map_y, x.shape[0]),
        "value": tuple(value.tolist()),
    }


def _waves(size: Sequence[int], scale: float, shift: float) -> dict[str, np.ndarray]:
    rows, columns = np.indices(size)[..., None]
    return {
        "map_x": (columns + 3 * np.sin(rows / 5)) * scale + shift,
        "map_y": (rows + 3 * np.cos(columns / 7)) * scale + shift,
    }


def _scattered(rng: np.random.Generator, source: Sequence[int]) -> dict[str, np.ndarray]:
    """Positions all over the source, and many on the quarters around its edges."""

    def along(length: int) -> np.ndarray:
        near_edge = (rng.integers(-32, 20, (9, 75, 1)) / 4) % (length + 4) - 2
        return np.where(rng.random((9, 75, 1)) < 0.2, near_edge, rng.uniform(0, length, (9, 75, 1)))

    return {"map_x": along(source[1]), "map_y": along(source[0])}


def samples() -> Iterator[dict[str, Any]]:
    """Cases to check by eye, and smooth maps, which random ones are not."""
    line = {
        "x": row([10, 20, 41]),
        "map_x": row([2, 0.5, 1.5, -0.5, np.nan, np.inf], np.float32),
        "map_y": row([0] * 6, np.float32),
    }
    yield {**line, "value": (8,), "expected": row([41, 15, 30, 9, 8, 8])}
    yield {**line, "border": "replicate", "expected": row([41, 15, 30, 10, 10, 41])}
    yield {**line, "interpolation": "nearest", "expected": row([41, 10, 41, 10, 0, 0])}

    rng, borders = np.random.default_rng(0), itertools.cycle(OPENCV_BORDERS)
    for dtype, channels, interpolation in itertools.product(
        (np.uint8, np.float32), (1, 3, 4), _FILTERS
    ):
        for shape, maps in [
            ((60, 90), _waves((37, 75), 0.9, 6)),  # tiles that lie within the source
            ((9, 12), _waves((35, 70), 1.1, -20)),  # tiles across its edges, and outside it
            ((150, 200), _waves((19, 21), 12, -40)),  # tiles whose source is too large to copy
            ((200, 260), _scattered(rng, (200, 260))),
        ]:
            yield {
                "x": noise(rng, (*shape, channels), dtype),
                **maps,
                "interpolation": interpolation,
                "border": next(borders),
                "value": (300, 0.75, 200.25, 7)[:channels],
            }

    # One pixel decides on which side of an edge its tile's source ends.
    for interpolation, name, at in itertools.product(
        _FILTERS, ("map_x", "map_y"), (-0.75, 0.25, 1.25, 15.25, 17.25, 18.25, 19.75, -1e5, 4e9)
    ):
        maps = {key: rng.uniform(5, 9, (3, 19, 1)) for key in ("map_x", "map_y")}
        maps[name][rng.integers(3), rng.integers(19)] = at
        mode = {"interpolation": interpolation, "border": next(borders)}
        yield {"x": noise(rng, (20, 20, 1)), **maps, **mode}

    # Bands that do not start at the top.
    yield {"x": noise(rng, (200, 200, 3)), **_waves((200, 200), 1, 0)}
