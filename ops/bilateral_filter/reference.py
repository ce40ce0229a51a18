"""The oracle for `bilateral_filter`: its formula, in float64."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import OPENCV_BORDERS, noise, row


def _means(
    x: np.ndarray,
    ksize: int,
    sigma_color: float,
    sigma_space: float,
    guide: np.ndarray | None,
    border: str,
    **_: Any,
) -> np.ndarray:
    import cv2

    radius = max(ksize // 2 if ksize else round(1.5 * sigma_space), 1)
    margins = (radius, radius, radius, radius)

    def windows(image: np.ndarray) -> np.ndarray:
        """[C, row of the window, column of the window, H, W]."""
        padded = np.atleast_3d(cv2.copyMakeBorder(image, *margins, OPENCV_BORDERS[border]))
        planes = padded.transpose(2, 0, 1).astype(np.int16, order="C")
        return np.lib.stride_tricks.sliding_window_view(planes, x.shape[:2], (1, 2))

    pixels, guides = windows(x), windows(x if guide is None else guide)
    by_colour = np.exp(-0.5 * (np.arange(3 * 255 + 1) / sigma_color) ** 2)
    sums, total = np.zeros(pixels[:, 0, 0].shape), np.zeros(x.shape[:2])
    for i, j in np.ndindex(pixels.shape[1:3]):
        if (distance := np.hypot(i - radius, j - radius)) <= radius:
            differences = np.abs(guides[:, i, j] - guides[:, radius, radius]).sum(0)
            weights = by_colour[differences] * np.exp(-0.5 * (distance / sigma_space) ** 2)
            sums += weights * pixels[:, i, j]
            total += weights
    return (sums / total).transpose(1, 2, 0)


def reference(**arguments: Any) -> np.ndarray:
    return np.rint(_means(**arguments)).astype(np.uint8)


def must_equal(**arguments: Any) -> bool:
    """Whether every mean is further from a half than the sums in float32 can err."""
    margin = (4 + (arguments["ksize"] or 3 * arguments["sigma_space"])) * 2.0**-16
    return bool(np.abs(_means(**arguments) % 1 - 0.5).min() > margin)


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    """Sigmas at which the neighbours in noise count."""
    return {
        "ksize": int(rng.choice([0, 1, 3, 3, 4, 5, 5, 7])),
        "sigma_color": float(rng.uniform(20, 300)),
        "sigma_space": float(rng.uniform(0.5, 2)),
    }


def samples() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)

    def case(x: np.ndarray, ksize: int, colour: float, space: float) -> dict[str, Any]:
        return {"x": x, "ksize": ksize, "sigma_color": colour, "sigma_space": space}

    # Equal weights give the mean of a cross, in which one row stands above and below itself.
    step = row([10, 10, 210, 210])
    yield case(step, 3, 1e9, 1e9) | {"expected": row([10, 50, 170, 210])}
    # An edge stays, unless the guide does not have it.
    yield case(step, 3, 5.0, 1e9) | {"expected": step}
    yield case(step, 3, 5.0, 1e9) | {"guide": step * 0, "expected": row([10, 50, 170, 210])}

    for channels in (1, 3):
        for border in ("constant", "reflect"):
            more = {"guide": noise(rng, (9, 70, channels)), "border": border}
            yield case(noise(rng, (9, 70, channels)), 5, 90.0, 2.0) | more

    for shape, ksize, colour, space in [
        ((1, 1, 3), 9, 80.0, 3.0),
        ((2, 3, 1), 31, 80.0, 9.0),
        ((35, 37, 3), 31, 200.0, 9.0),
        ((9, 40, 1), 0, 80.0, 10.0),
        ((9, 40, 1), 0, 80.0, 3.0),  # a radius of 4.5 goes to even
        ((9, 40, 1), 0, 80.0, 0.3),
        ((9, 40, 3), 5, 1e-6, 2.0),
        ((9, 40, 3), 5, 80.0, 1e-6),
        ((9, 40, 3), 9, 1e18, 1e18),
        ((9, 40, 1), 9, 4.0, 3.0),
    ]:
        yield case(noise(rng, shape), ksize, colour, space)
