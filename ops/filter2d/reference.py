"""The oracle for `filter2d`: OpenCV, and its direct sums in NumPy where it would take a DFT."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import OPENCV_BORDERS, noise, row, without_ipp

# From this many weights on, OpenCV takes a DFT.
_DFT_WEIGHTS = 130


def _fused_sums(
    x: np.ndarray, kernel: np.ndarray, anchor: Sequence[int], delta: float, border: int
) -> np.ndarray:
    """Row after row. A product is exact in float64, so a step rounds as a fused multiply-add."""
    import cv2

    (height, width), (rows, columns) = kernel.shape, x.shape[:2]
    above, left = (
        size // 2 if at < 0 else at for at, size in zip(anchor, kernel.shape, strict=True)
    )
    margins = (above, height - 1 - above, left, width - 1 - left)
    padded = np.atleast_3d(cv2.copyMakeBorder(x, *margins, border)).astype(float)
    sums = np.full(x.shape, delta, np.float32)
    for i, j in zip(*kernel.nonzero(), strict=True):
        sums = (sums + padded[i : i + rows, j : j + columns] * kernel[i, j]).astype(np.float32)
    return sums if x.dtype == np.float32 else np.rint(sums).clip(0, 255).astype(np.uint8)


def reference(
    x: np.ndarray,
    weights: Sequence[float],
    ksize: Sequence[int],
    anchor: Sequence[int],
    delta: float,
    border: str,
) -> np.ndarray:
    import cv2

    kernel, kind = np.array(weights, np.float32).reshape(ksize), OPENCV_BORDERS[border]
    if kernel.size >= _DFT_WEIGHTS or not kernel.any():  # OpenCV keeps one zero, which spreads NaN
        return _fused_sums(x, kernel, anchor, delta, kind)
    # More of the border keeps every pixel in OpenCV's vector loop.
    wider = cv2.copyMakeBorder(x, 0, 0, 0, ksize[1] + 32, kind)
    with without_ipp():
        result = cv2.filter2D(wider, -1, kernel, None, anchor[::-1], delta, kind)
    return np.atleast_3d(result)[:, : x.shape[1]]


def arguments(rng: np.random.Generator) -> dict[str, Any]:
    """Whole weights, eighths, or any; some of them zero."""
    ksize = rng.choice([1, 2, 3, 3, 3, 4, 5], 2).tolist()
    count = ksize[0] * ksize[1]
    weights = [
        rng.integers(-1, 2, count).astype(float),
        rng.integers(-2, 4, count) / 8,
        rng.uniform(-1, 3, count) / count * (rng.random(count) < 0.8),
    ][rng.integers(3)]
    return {
        "weights": tuple(weights.tolist()),
        "ksize": tuple(ksize),
        "anchor": tuple(int(rng.integers(-1, size)) for size in ksize),
        "delta": float(rng.choice([0, 0, 100, -20.5, 0.3])),
    }


def samples() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)

    def case(x: np.ndarray, kernel: Any, **more: Any) -> dict[str, Any]:
        weights = np.asarray(kernel, float)
        return {"x": x, "weights": tuple(weights.ravel().tolist()), "ksize": weights.shape, **more}

    # The kernel is not mirrored, halves go to even, and the result saturates.
    ramp = row([1, 3, 5, 200])
    yield case(ramp, [[0, 0, 0.5]], expected=row([2, 2, 100, 2]))
    yield case(ramp, [[-1, 2]], anchor=0, border="constant", expected=row([5, 7, 255, 0]))

    # At the ends of 16 bits, and just beyond them.
    extremes = noise(rng, (6, 150, 1)) // 128 * 255
    for delta in (126, 127, 128):
        yield case(extremes, [[64, 64]], delta=delta)
        yield case(extremes, [[-64, -64]], delta=-delta - 1)
        yield case(extremes, [[0.5, 0.5]], delta=(delta - 64) / 128)
    yield case(noise(rng, (6, 150, 3)), [[1 / 256, 100 / 256]])
    yield case(noise(rng, (6, 150, 3)), [[1 / 512, 100 / 512]])
    yield case(extremes, [[8000, -8000, 8000]], delta=-1e6)

    for dtype in (np.uint8, np.float32):
        yield case(noise(rng, (5, 9, 3), dtype), np.zeros((3, 3)), delta=7)
        for shape, ksize in [
            ((1, 1, 3), (5, 4)),
            ((9, 40, 1), (8, 8)),
            ((9, 40, 3), (5, 13)),
            ((9, 40, 3), (11, 11)),
            ((9, 40, 4), (31, 31)),
            ((5, 900, 4), (31, 2)),  # several strips
        ]:
            kernel = rng.uniform(-1, 3, ksize) / (ksize[0] * ksize[1])
            for border in ("constant", "reflect"):
                yield case(noise(rng, shape, dtype), kernel, border=border)
        corner = np.eye(31)[::-1] / 32
        yield case(noise(rng, (40, 40, 3), dtype), corner, anchor=(30, 0), border="replicate")

    # A weight of zero does not spread these.
    spoilt = noise(rng, (12, 40, 1), np.float32)
    spoilt[3, 4], spoilt[8, 20] = np.nan, np.inf
    yield case(spoilt, [[0, 1, 0], [0, 0, 0], [0.5, 0, 0]])
