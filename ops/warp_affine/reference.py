"""The oracle for `warp_affine`: OpenCV, held to its own vector loop."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import (
    OPENCV_BORDERS,
    for_each_channel,
    premultiplied,
    unpremultiplied,
    without_ipp,
)

_DTYPES: tuple[type, ...] = (np.uint8, np.uint16, np.float32)
FILTERS = {"nearest": 0, "bilinear": 1, "bicubic": 2}


def opencv_warp(
    x: np.ndarray,
    matrix: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    border: str,
    value: Sequence[float],
    inverse: bool,
    **_: object,
) -> np.ndarray:
    import cv2

    warped = cv2.warpAffine(
        x,
        np.array(matrix, np.float64).reshape(2, 3),
        (size[1], size[0]),
        flags=FILTERS[interpolation] | (cv2.WARP_INVERSE_MAP if inverse else 0),
        borderMode=OPENCV_BORDERS[border],
        borderValue=for_each_channel(value),
    )
    return np.atleast_3d(warped)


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
    if alpha and interpolation != "nearest":
        pixel = np.broadcast_to(value, (1, 1, 4))
        if x.dtype != np.float32:
            pixel = np.rint(pixel).clip(0, np.iinfo(x.dtype).max)
        value = premultiplied(pixel.astype(x.dtype)).ravel().tolist()
        return unpremultiplied(
            reference(premultiplied(x), matrix, size, interpolation, border, value, inverse, False)
        )

    def warp(image: np.ndarray, border: str) -> np.ndarray:
        # A width of whole vectors leaves no column to the scalar loop, which rounds otherwise.
        whole = (size[0], -(-size[1] // 32) * 32)
        wide = opencv_warp(image, matrix, whole, interpolation, border, value, inverse)
        return wide[:, : size[1]]

    with without_ipp():
        warped = warp(x, border)
        if interpolation == "bicubic" and border == "constant" and x.dtype == np.float32:
            # OpenCV takes a tap outside as 0 * the edge's pixel + 1 * the constant, and one inside
            # the other way round, so an infinity becomes NaN. A border of real pixels does not.
            framed = np.empty((x.shape[0] + 4, x.shape[1] + 4, x.shape[2]), x.dtype)
            framed[...] = value
            framed[:-4, :-4] = x
            warped = np.where(np.isnan(warped), warp(framed, "wrap"), warped)
    if interpolation != "nearest" and border == "constant" and x.dtype == np.float32:
        # OpenCV gives the constant itself only where a whole vector of pixels misses the image. In
        # a mixed one it blends copies of the constant, which can change it.
        warped[_misses(x.shape, matrix, size, interpolation == "bicubic", inverse)] = value
    return warped


def _misses(
    shape: Sequence[int], matrix: Sequence[float], size: Sequence[int], cubic: bool, inverse: bool
) -> np.ndarray:
    """Whether each pixel's taps all lie outside the image."""
    import cv2

    given = np.array(matrix, np.float64).reshape(2, 3)
    to_source = (given if inverse else cv2.invertAffineTransform(given)).astype(np.float32)
    rows, columns = np.indices(size, np.float32)
    if not cubic:  # bilinear does not round the product with the column
        columns = columns.astype(np.float64)
    x, y = ((columns * a + (rows * b + c)).astype(np.float32) for a, b, c in to_source)
    inside = (x >= -1 - cubic) & (x < shape[1] + cubic) & (y >= -1 - cubic) & (y < shape[0] + cubic)
    return np.asarray(~inside)


def _turn(
    degrees: float, scale: float, source: Sequence[int], result: Sequence[int]
) -> tuple[float, ...]:
    """The matrix that turns an image about its centre, and puts that at the result's."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    linear = np.array([[cos, sin], [-sin, cos]])
    shift = (np.array(result[1::-1]) - 1) / 2 - linear @ (np.array(source[1::-1]) - 1) / 2
    return tuple(np.column_stack([linear, shift]).ravel().tolist())


def arguments(rng: np.random.Generator, x: np.ndarray, inverse: bool) -> dict[str, Any]:
    """Draws a turn, a scale and a shear that keep much of the image in view."""
    size = tuple(int(np.clip(side + rng.integers(-3, 12), 1, 200)) for side in x.shape[:2])
    degrees = rng.choice([0, 90, rng.uniform(-10, 10), rng.uniform(0, 360)])
    ends = (size, x.shape) if inverse else (x.shape, size)
    matrix = np.array(_turn(degrees, rng.choice([1, 0.5, 2, rng.uniform(0.3, 3)]), *ends))
    matrix[1] += rng.choice([0, 0.1])
    value = rng.integers(-40, 600, rng.choice([1, x.shape[2]])) / 2 * (rng.random() < 0.8)
    return {
        "matrix": tuple(matrix.tolist()),
        "size": size,
        "value": tuple(value.tolist()),
        "alpha": (None, False, True, True)[rng.integers(4 if x.shape[2] == 4 else 2)],
    }


def _by_hand() -> Iterator[dict[str, Any]]:
    def image(*rows: Sequence[int]) -> np.ndarray:
        return np.array(rows, np.uint8)[..., None]

    x = image([10, 20, 40], [50, 60, 81])
    moves: list[tuple[Sequence[int], dict[str, Any], np.ndarray]] = [
        ((1, 0, 1, 0, 1, 0), {"value": (7,)}, image([7, 10, 20], [7, 50, 60])),
        ((1, 0, 1, 0, 1, 0), {"inverse": True}, image([20, 40, 0], [60, 81, 0])),
        ((0, -1, 1, 1, 0, 0), {}, image([50, 10], [60, 20], [81, 40])),
        ((0, 0, 2, 0, 0, 1), {"inverse": True}, image([81, 81], [81, 81])),  # singular
    ]
    for interpolation in FILTERS:
        for matrix, more, expected in moves:
            case = {"matrix": matrix, "size": expected.shape[:2], "interpolation": interpolation}
            yield {"x": x, "expected": expected, **case, **more}

    # Halves go to the even neighbour, in positions and in values.
    half = {"x": x, "matrix": (1, 0, 0.5, 0, 1, 0), "size": (2, 3), "inverse": True}
    yield {**half, "expected": image([15, 30, 20], [55, 70, 40])}
    yield {**half, "interpolation": "nearest", "expected": image([10, 40, 40], [50, 81, 81])}

    # The colour of a transparent pixel does not show.
    yield {
        **half,
        "x": np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8),
        "size": (1, 1),
        "alpha": True,
        "expected": np.array([[[255, 0, 0, 128]]], np.uint8),
    }


def samples() -> Iterator[dict[str, Any]]:
    """Cases to check by eye, and those that random ones seldom reach."""
    yield from _by_hand()
    rng = np.random.default_rng(0)

    def noise(shape: tuple[int, int, int], dtype: type) -> np.ndarray:
        return rng.integers(0, 65536, shape).astype(dtype)

    borders = itertools.cycle(OPENCV_BORDERS)
    for dtype, channels, interpolation in itertools.product(_DTYPES, (1, 3, 4), FILTERS):
        for shape, size, degrees, scale in [
            ((1, 1), (3, 5), 20, 1.5),
            ((90, 150), (37, 75), 10, 1.3),  # tiles that lie within the source
            ((9, 12), (35, 70), 130, 0.9),  # tiles far outside it
            ((150, 200), (19, 21), 30, 0.07),  # tiles whose source is too large to copy
        ]:
            case = {
                "x": noise((*shape, channels), dtype),
                "matrix": _turn(degrees, scale, shape, size),
                "size": size,
                "interpolation": interpolation,
                "border": next(borders),
                "value": (70000, 0.75, 200.25, 7)[:channels],
            }
            yield case
            if channels == 4:
                yield {**case, "alpha": True}
                yield {**case, "alpha": True, "border": "constant", "value": (200, 90, 30, 130)}

    # A shift by whole pixels is copied. Each of the other matrices is one entry away from that.
    shift = np.array([1, 0, -2, 0, 1, 3], np.float64)
    for dtype, interpolation, k in itertools.product(_DTYPES, FILTERS, range(7)):
        spoilt = noise((6, 7, 3), dtype)
        spoilt[4, 2] = np.inf if dtype is np.float32 else 0
        yield {
            "x": spoilt,
            "matrix": tuple((shift + 0.75 * (np.arange(6) == k)).tolist()),
            "size": (40, 40),
            "interpolation": interpolation,
            "border": "wrap",
            "inverse": True,
        }

    # With alpha it is not: a colour is rounded when it is premultiplied.
    yield {"x": noise((6, 7, 4), np.uint8), "matrix": tuple(shift), "size": (6, 7), "alpha": True}

    # Rows a page apart, which a tile crosses.
    paged = noise((80, 1024, 4), np.uint8)
    yield {"x": paged, "matrix": _turn(85, 1, paged.shape, (9, 64)), "size": (9, 64)}

    # The inverse overflows float32. OpenCV's blends would be NaN.
    yield {
        "x": np.full((5, 7, 1), 9, np.uint8),
        "matrix": (1e-90, 0, 1, 0, 1e-90, 0),
        "size": (3, 9),
        "interpolation": "nearest",
        "border": "replicate",
    }

    for interpolation in FILTERS:
        mode = {"interpolation": interpolation, "size": (3, 9)}
        x = noise((5, 7, 1), np.uint8)
        for border in ("constant", "replicate"):
            for matrix in [
                (1e18, 0, 0, 0, -1e18, 2),
                (3e9, -3e9, 1, 0, 1, 0),
                (1, 0, 0, 0, 1, 5e9),
                (1, 0, 0, 0, 1, -5e9),
            ]:
                yield {"x": x, "matrix": matrix, "inverse": True, "border": border, **mode}
        for border in OPENCV_BORDERS:
            far = (1.25, 0, -100_000.5, 0, 1, 70_000.25)
            yield {"x": x, "matrix": far, "inverse": True, "border": border, **mode}

        # A tile ends on each side of the last place where it may be read without a border.
        for top, left in itertools.product(range(-1, 4), range(-1, 6)):
            nudge = (1, 0, left + 0.25, 0, 1, top + 0.25)
            yield {"x": noise((6, 14, 1), np.uint8), "matrix": nudge, "inverse": True, **mode}

        # Beyond the taps' reach the constant is exact, whatever a blend would make of it.
        for value, scale in itertools.product((np.inf, -0.0, np.nan, 0.1), (1.1, 0.05)):
            yield {
                "x": np.abs(noise((40, 40, 1), np.float32)),
                "matrix": _turn(40, scale, (40, 40), (8, 70)),
                "size": (8, 70),
                "interpolation": interpolation,
                "value": (value,),
            }

        long = noise((1, 65536, 1), np.uint8)
        yield {"x": long, "matrix": (1, 0, -65530.25, 0, 1, 0), **mode}
        yield {"x": x, "matrix": (9000, 0, 0, 0, 1, 0), **mode, "size": (1, 65536)}

    # A shift by whole pixels, in bands that do not start at the top.
    yield {"x": noise((400, 400, 3), np.uint8), "matrix": (1, 0, 3, 0, 1, -2), "size": (400, 400)}
