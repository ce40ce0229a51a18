"""The oracle for `transform`: Pillow."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import noise, row

_FILTERS = ("nearest", "bilinear", "bicubic")


def reference(
    x: np.ndarray,
    coefficients: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    fill: Sequence[float],
    window: Sequence[int],
    alpha: bool | None,
) -> np.ndarray:
    """Transforms one [H, W, C] image: whole if it has alpha, and otherwise plane by plane."""
    from PIL import Image

    method = Image.Transform.AFFINE if len(coefficients) == 6 else Image.Transform.PERSPECTIVE
    resample = Image.Resampling[interpolation.upper()]

    def transformed(pixels: np.ndarray, colour: Any) -> np.ndarray:
        image = Image.fromarray(np.ascontiguousarray(pixels))
        whole = image.transform((size[1], size[0]), method, coefficients, resample, 1, colour)
        return np.asarray(whole)

    levels = np.broadcast_to(np.rint(fill).clip(0, 255).astype(int), x.shape[2]).tolist()
    if alpha:
        result = transformed(x, tuple(levels))
    else:
        result = np.dstack([transformed(x[..., c], level) for c, level in enumerate(levels)])
    top, left, height, width = window or (0, 0, *size)
    return result[top : top + height, left : left + width]


def _turn(
    degrees: float, scale: float, source: Sequence[int], result: Sequence[int]
) -> tuple[float, ...]:
    """The coefficients that turn about the centre of the source, which they put at the result's."""
    step = scale * np.exp(1j * np.radians(degrees))
    shift = (complex(source[1], source[0]) - step * complex(result[1], result[0])) / 2
    return tuple(map(float, (step.real, -step.imag, shift.real, step.imag, step.real, shift.imag)))


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    """Draws a turn, a scale, a shear and a perspective that keep much of the image in view."""
    size = np.clip(x.shape[:2] + rng.integers(-3, 12, 2), 1, 300)
    degrees = rng.choice([0, 0, 90, rng.uniform(-10, 10), rng.uniform(0, 360)])
    scale = rng.choice([1, -1, 0.5, rng.uniform(0.3, 3)])
    coefficients = list(_turn(degrees, scale, x.shape, size.tolist()))
    coefficients[1] += (0, 0, 0.1)[rng.integers(3)]
    if rng.random() < 0.3:
        coefficients += (rng.uniform(-0.6, 0.6, 2) / size[::-1]).tolist()
    corner = rng.integers(size)
    window = (*corner.tolist(), *(1 + rng.integers(size - corner)).tolist())
    fill = rng.integers(-40, 600, rng.choice([1, x.shape[2]])) / 2
    return {
        "coefficients": tuple(coefficients),
        "size": tuple(size.tolist()),
        "fill": tuple(fill.tolist()),
        "window": window if rng.random() < 0.3 else (),
        "alpha": (None, False, True, True)[rng.integers(2 if x.shape[2] % 2 else 4)],
    }


def _by_hand() -> Iterator[dict[str, Any]]:
    line = {"x": row([10, 20, 41]), "size": (1, 3), "fill": (7,)}
    yield {**line, "coefficients": (1, 0, 1, 0, 1, 0), "expected": row([20, 41, 7])}
    yield {**line, "coefficients": (-1, 0, 3, 0, 1, 0), "expected": row([41, 20, 10])}
    yield {
        **line,
        "coefficients": (1, 0, 0, 0, 1, 0),
        "window": (0, 1, 1, 1),
        "expected": row([20]),
    }

    # A blend is rounded down, and takes nothing from the fill.
    half = {**line, "interpolation": "bilinear"}
    yield {**half, "coefficients": (1, 0, -0.5, 0, 1, 0), "expected": row([10, 15, 30])}
    yield {**half, "coefficients": (1, 0, 0.5, 0, 1, 0), "expected": row([15, 30, 7])}

    # The colour of a transparent pixel does not show.
    yield {
        "x": np.array([[[255, 255], [90, 0]]], np.uint8),
        "coefficients": (1, 0, 0.5, 0, 1, 0),
        "size": (1, 1),
        "interpolation": "bilinear",
        "alpha": True,
        "expected": np.array([[[255, 127]]], np.uint8),
    }


def _at_ties(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Tenths put many positions on a pixel's edge, where each route's rounding shows."""
    x = noise(rng, (40, 60, 3))
    mode: dict[str, Any]
    for coefficients in [
        (0.1, 0, 0.05, 0, 0.1, 0.05),
        (-0.1, 0, 29.95, 0, -0.3, 19.85),
        (0.1, 0.2, 0.05, 0.3, 0.1, 0.1),
        (0.1, 0.2, 0.05, 0.3, 0.1, 0.1, 0, 0),
        (0.1, 0, 0.05, 0.2, 0.1, 0.05),
    ]:
        for interpolation, window in itertools.product(_FILTERS, [(), (9, 21, 30, 270)]):
            mode = {"interpolation": interpolation, "window": window}
            yield {"x": x, "coefficients": coefficients, "size": (50, 300), **mode}

    # The whole result's far corner decides between fixed point and running sums.
    for far, window in itertools.product((31, 32, 33), [(), (3, 5, 9, 200)]):
        mode = {"x": noise(rng, (30, 33000, 1)), "window": window}
        yield {**mode, "coefficients": (0.1, 1024, 0.05, 0.1, 0.2, 0.05), "size": (far, 210)}
    for channels, sign, window in itertools.product((1, 2, 3, 4), (1, -1), [(), (2, 0, 200, 2)]):
        mode = {"x": noise(rng, (70, 2000, channels)), "window": window, "fill": (9,)}
        yield {**mode, "coefficients": (sign * 900, 0.1, 0.05, 0.2, 0.3, 0.05), "size": (240, 40)}
    for far in (31, 32):
        for down in ((1024, 0, 0), (0, -1024, 0), (-512, -512, 0), (-1024, 1024, 0)):
            mode = {"x": noise(rng, (2100, 12, 1)), "size": (far, far)}
            yield {**mode, "coefficients": (0.1, 0.3, 0.8, *down)}


def samples() -> Iterator[dict[str, Any]]:
    """Cases to check by eye, and those that random ones seldom reach."""
    rng = np.random.default_rng(0)
    yield from _by_hand()
    yield from _at_ties(rng)
    for channels, interpolation in itertools.product((1, 2, 3, 4), _FILTERS):
        mode = {"interpolation": interpolation, "fill": (300, 0.75, 200.25, 70)[:channels]}
        for shape, size, degrees, scale, perspective in [
            ((1, 1), (3, 5), 20, 0.5, ()),
            ((40, 270), (35, 290), 5, 1, ()),
            ((30, 25), (25, 30), 90, 1, ()),
            ((12, 20), (30, 50), 0, 0.45, ()),
            ((20, 30), (30, 40), 200, 1, (0.01, -0.05)),  # its horizon crosses the result
        ]:
            case = {
                "x": noise(rng, (*shape, channels)),
                "coefficients": (*_turn(degrees, scale, shape, size), *perspective),
                "size": size,
                **mode,
            }
            yield case
            if channels % 2 == 0:
                yield {**case, "alpha": True}

    small = noise(rng, (5, 7, 1))
    for interpolation in _FILTERS:
        mode = {"interpolation": interpolation, "size": (4, 9), "fill": (5,)}
        for coefficients in [
            (1e18, 0, 0, 0, -1e18, 2),
            (3e9, -3e9, 1, 0, 1, 0),
            (0, 0, 2.25, 0, 0, 1.5),
            (1, 0, 0, 0, 1, 0, -2, 0),  # the divisor of the first column is 0
            (1, 0, 40, 0, 1, 0),
        ]:
            yield {"x": small, "coefficients": coefficients, **mode}
        long = noise(rng, (1, 65536, 1))
        yield {"x": long, "coefficients": (1, 0.1, 65530.25, 0, 0.2, 0), **mode}
        wide = {**mode, "size": (1, 65536)}
        yield {"x": small, "coefficients": (1e-4, 0, 0, 1e-5, 1, 0), **wide}

    # Bands that do not start at the top, by each route.
    large = noise(rng, (300, 300, 3))
    for coefficients in [
        (0.7, 0, 0.15, 0, 0.9, 0.05),
        (1, 0.1, 0, 0, 1, 0),
        (120, 0.1, 0, 0, 0.9, 0),
    ]:
        yield {"x": large, "coefficients": coefficients, "size": (300, 300)}
