"""The oracle for `gaussian_blur`: OpenCV."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import noise, row


def reference(x: np.ndarray, ksize: Sequence[int], sigma: Sequence[float]) -> np.ndarray:
    """Blurs one [H, W, C] image."""
    import cv2

    size = (ksize[1], ksize[0])
    return cv2.GaussianBlur(x, size, sigmaX=sigma[1], sigmaY=sigma[0]).reshape(x.shape)


def magnitude(x: np.ndarray, ksize: Sequence[int], sigma: Sequence[float]) -> np.ndarray | float:
    """The sum of the terms' sizes, as they may cancel; and more where there are many."""
    if x.dtype != np.float32:
        return 0.0
    spreads = (sigma[0] if sigma[0] > 0 else sigma[1], sigma[1])
    taps = max(size or 8 * spread + 1 for size, spread in zip(ksize, spreads, strict=True))
    sizes = reference(np.where(np.isfinite(x), np.abs(x), 0), ksize, sigma).astype(np.float64)
    return sizes * max(1, taps / 16) ** 0.5


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    """Draws a size and a sigma for each axis, and often the same for both."""

    def axis() -> tuple[int, float]:
        size = int(rng.choice([0, 1, 3, 3, 5, 5, 7, 9, 11, 15, 17, 31]))
        derived = size and rng.random() < 0.4
        return size, float(rng.choice([0, -1]) if derived else rng.uniform(0.2, 4))

    down = axis()
    ksize, sigma = zip(down, down if rng.random() < 0.5 else axis(), strict=True)
    return {"ksize": ksize, "sigma": sigma}


def samples() -> Iterator[dict[str, Any]]:
    """Cases that random arguments seldom reach."""
    rng = np.random.default_rng(0)

    # The weights are 1 2 1 over 4, the border reflects without its edge, and halves round up.
    yield {"x": row([0, 2, 0, 0, 100]), "ksize": 3, "expected": row([1, 1, 1, 25, 50])}

    # With weights of 61, 134 and 61, the middle sums are 77.5 less 2^-16, and 47.5.
    for square in ([42, 98, 65, 98, 83, 65, 30, 92, 52], [70, 68, 29, 86, 17, 60, 28, 43, 63]):
        yield {"x": np.array(square, np.uint8).reshape(3, 3, 1), "ksize": 3, "sigma": 0.8}

    for dtype in (np.uint8, np.uint16, np.float32):
        for size in (1, 3, 5, 7, 9, 11):
            yield {"x": noise(rng, (13, 45, 3), dtype), "ksize": size}
        for shape, ksize, sigma in [
            ((1, 1, 3), 5, 1.0),
            ((1, 40, 1), 7, 2.0),
            ((40, 1, 4), 7, 2.0),
            ((2, 2, 1), 255, 0.0),
            ((9, 40, 1), (3, 5), 0.0),
            ((9, 40, 1), (5, 1), 0.0),
            ((9, 40, 1), (1, 3), 0.0),
            ((9, 40, 3), 5, (0.0, 2.0)),  # the height takes the width's sigma
            ((9, 40, 3), 5, (2.0, 0.0)),  # but not the other way round
            ((9, 40, 1), 0, (1.25, 0.5625)),  # sizes that are ties before they are rounded
            ((9, 40, 1), 0, (0.75, 0.4375)),
            ((9, 40, 1), 9, (1e-200, 0.3)),  # all the weight is at the centre
            ((9, 40, 1), 9, (0.3, 0.1)),
            ((9, 40, 1), 3, 1e15),  # a box
            ((20, 40, 1), (15, 17), 9.0),
            ((20, 40, 1), (17, 15), 9.0),
            ((40, 50, 1), 0, 42.0 if dtype is np.uint8 else 31.0),
            ((11, 1100, 4), (3, 255), 90.0),
            ((5, 700, 4), (255, 5), 90.0),  # several strips
        ]:
            yield {"x": noise(rng, shape, dtype), "ksize": ksize, "sigma": sigma}

    # In 16 bits, only the outermost weight is not a whole number of 256ths.
    side = (64 * 256 + 128) / 65536
    sigma = float((-2 * np.log(side / (1 - 2 * side))) ** -0.5)
    yield {"x": noise(np.random.default_rng(1), (9, 40, 1), np.uint16), "ksize": 3, "sigma": sigma}

    # Equal terms round the same way again and again.
    for level in (1.1, 1.9, 200.3):
        yield {"x": np.full((3, 20, 1), level, np.float32), "ksize": 255, "sigma": 70.0}

    # The sums are at the ends of their ranges.
    for dtype in (np.uint8, np.uint16):
        halves = np.zeros((12, 80, 1), dtype)
        halves[:, 40:] = np.iinfo(dtype).max
        for sigma in (0.0, 0.35, 3.0):
            yield {"x": halves, "ksize": 5, "sigma": sigma}

    # A tap with a weight of zero still spreads these.
    spoilt = noise(rng, (12, 40, 1), np.float32)
    spoilt[3, 4], spoilt[8, 20], spoilt[11, 39] = np.nan, np.inf, -np.inf
    yield {"x": spoilt, "ksize": 7, "sigma": 0.1}
