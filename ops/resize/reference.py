"""The oracle for `resize`: Pillow for the antialiased filters, and OpenCV for the rest."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import noise, premultiplied, resized, row

_FILTERS = ("bilinear", "bicubic", "lanczos")
_MODES: list[dict[str, Any]] = [
    {"interpolation": "nearest", "antialias": False},
    {"interpolation": "bilinear", "antialias": False},
    *({"interpolation": name, "antialias": True} for name in _FILTERS),
]


def reference(
    x: np.ndarray,
    size: Sequence[int],
    interpolation: str,
    antialias: bool,
    order: str,
    alpha: bool | None,
    window: Sequence[int],
) -> np.ndarray:
    top, left, height, width = window or (0, 0, *size)
    whole = resized(x, size, interpolation, antialias, order, alpha)
    return whole[top : top + height, left : left + width]


def magnitude(
    x: np.ndarray, size: Sequence[int], interpolation: str, antialias: bool, alpha: bool | None
) -> np.ndarray | float:
    """For bilinear without antialiasing, 8 times the largest of the pixels that each output reads.

    They may cancel, and builds of OpenCV differ in how they order and fuse the sum. The factor
    turns the contract's quarter of a unit, which holds the other modes to equality, into 2 ULP.
    With alpha, a colour is a quotient of two such sums, and has the error of both.
    """
    if interpolation == "nearest" or antialias:
        return 0.0
    if alpha and x.dtype == np.float32:
        sums = resized(premultiplied(x), size, interpolation, False, "auto", False).astype(
            np.float64
        )
        own = np.maximum(magnitude(premultiplied(x), size, interpolation, False, False), 2.0**-123)
        opacity = sums[..., -1:]
        carried = (own + np.abs(sums / opacity) * own[..., -1:]) / opacity
        is_quotient = (
            (opacity > 0) & np.isfinite(carried) & (np.arange(x.shape[2]) < x.shape[2] - 1)
        )
        return np.where(is_quotient, carried, own)
    largest = np.where(np.isfinite(x), np.abs(x), 0)
    for axis, new_length in enumerate(size):
        positions = 1 / (new_length / x.shape[axis]) * (np.arange(new_length) + 0.5) - 0.5
        before = np.floor(positions.astype(np.float32)).astype(np.intp)
        largest = np.maximum(*(largest.take(before + k, axis, mode="clip") for k in (0, 1)))
    return 8 * largest.astype(np.float64)


def _modes_of(dtype: Any) -> list[dict[str, Any]]:
    return [mode for mode in _MODES if dtype != np.int32 or mode is not _MODES[1]]


def _with_alpha(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    from PIL import Image

    red_beside_clear = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)
    red = np.array([[[255, 0, 0, 128]]], np.uint8)
    for antialias in (False, True):
        case = {"size": (1, 1), "antialias": antialias, "alpha": True}
        yield {"x": red_beside_clear, "expected": red, **case}

    # Every colour under every alpha, which Pillow premultiplies itself.
    colour, opacity = np.indices((256, 256), np.uint8)
    for colours in ([colour], [colour, ~colour, colour.T]):
        x = np.dstack([*colours, opacity])
        expected = np.asarray(Image.fromarray(x).resize((256, 300), Image.Resampling.BICUBIC))
        taller = {"size": (300, 256), "interpolation": "bicubic", "alpha": True}
        yield {"x": x, "expected": expected, **taller}

    ranges: list[tuple[Any, int]] = [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)]
    for (dtype, opaque), channels in itertools.product(ranges, (2, 4)):
        for shape, size in [
            ((5, 40), (5, 40)),
            ((37, 40), (37, 51)),
            ((90, 9), (2, 9)),  # a window of more rows than a strip has
            ((6, 70), (3, 35)),
            ((90, 110), (70, 45)),
            ((110, 50), (70, 61)),
        ]:
            x = (rng.uniform(-0.3, 1.3, (*shape, channels)).clip(0, 1) * opaque).astype(dtype)
            for mode in _MODES[: 4 if dtype is np.uint8 else 3]:
                yield {"x": x, "size": size, "alpha": True, **mode}


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    """Draws the other arguments for an [H, W, C] image."""

    def side(length: int) -> int:
        drawn = rng.integers(1, [8, 80, 80, 80]).tolist()
        choices = [length, length // 2, length * 2, *drawn]
        return int(np.clip(rng.choice(choices), 1, 160))

    modes = _modes_of(x.dtype)
    mode = modes[rng.integers(len(modes))]
    may_have_alpha = x.shape[2] in (2, 4) and x.dtype != np.int32
    return {
        "size": (side(x.shape[0]), side(x.shape[1])),
        "interpolation": mode["interpolation"],
        "antialias": mode["antialias"] or (mode is _MODES[0] and bool(rng.integers(2))),
        "order": "auto" if rng.random() < 0.7 else "horizontal_first",
        "alpha": (None, False, True, True)[rng.integers(4 if may_have_alpha else 2)],
    }


def _windows(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for dtype, name in itertools.product((np.uint8, np.float32), ("nearest", *_FILTERS[:2])):
        # Horizontally first, vertically first, without one pass, and without both.
        for size in [(50, 31), (21, 70), (60, 45), (33, 64), (60, 64)]:
            top, left = (int(rng.integers(side)) for side in size)
            inner = (top, left, *(int(rng.integers(n)) + 1 for n in np.subtract(size, (top, left))))
            for window in (inner, (size[0] - 2, size[1] - 19, 2, 19)):
                x, alpha = noise(rng, (60, 64, 4), dtype), bool(rng.integers(2))
                yield {
                    "x": x,
                    "size": size,
                    "interpolation": name,
                    "alpha": alpha,
                    "window": window,
                }
    far = {"size": (2, 65536), "window": (1, 65530, 1, 6), "interpolation": "nearest"}
    yield {"x": noise(rng, (3, 9, 1)), **far}


def samples() -> Iterator[dict[str, Any]]:
    """Cases that random sizes seldom reach."""
    rng = np.random.default_rng(0)

    yield from _with_alpha(np.random.default_rng(1))
    yield from _windows(np.random.default_rng(2))

    # Halves go away from zero, and a sum beyond the range saturates.
    halves, rounded = (np.array([v], np.int32).T[..., None] for v in ([-2, -1, 1, 2], [-2, 2]))
    yield {"x": halves.reshape(2, 2, 1), "size": (2, 1), "expected": rounded}
    ends = np.array([-(2**31), 2**31 - 1], np.int32).repeat(3).reshape(1, 6, 1)
    yield {"x": ends, "size": (1, 13), "interpolation": "bicubic"}

    # At 480, a centre comes within 1/48 of a pixel's edge. At 375, every third falls on one.
    ramp = np.arange(500, dtype=np.uint16)
    yield {"x": ramp.reshape(1, 500, 1), "size": (1, 480), "interpolation": "nearest"}
    yield {"x": ramp.reshape(500, 1, 1), "size": (480, 1), "interpolation": "nearest"}
    yield {"x": ramp.reshape(1, 500, 1), "size": (1, 375), "interpolation": "nearest"}
    yield {"x": ramp.reshape(500, 1, 1), "size": (375, 1), "interpolation": "nearest"}
    longest = np.arange(65536, dtype=np.uint16).reshape(1, 65536, 1)
    yield {"x": longest, "size": (1, 49152), "interpolation": "nearest"}
    yield {"x": longest[:, :26214], "size": (1, 65535), "interpolation": "nearest"}

    step, quarters = row([0, 255]), row([0, 64, 191, 255])
    for antialias in (False, True):
        yield {"x": step, "size": (1, 4), "antialias": antialias, "expected": quarters}

    # On each side of the two conditions for going vertically first.
    for size in [(20, 25), (19, 25), (29, 40), (31, 40), (29, 31)]:
        for order in ("auto", "horizontal_first"):
            yield {
                "x": noise(rng, (30, 30, 1)),
                "size": size,
                "interpolation": "bicubic",
                "order": order,
            }

    for dtype in (np.uint8, np.uint16, np.float32):
        for mode in _MODES:
            for shape, size in [
                ((1, 1, 3), (1, 1)),
                ((1, 1, 4), (3, 37)),
                ((9, 7, 3), (1, 1)),
                ((5, 40, 3), (5, 40)),  # both passes left out
                ((37, 40, 1), (37, 51)),  # one pass left out
                ((37, 40, 3), (11, 40)),
                ((37, 3, 1), (50, 3)),
                ((6, 134, 1), (3, 67)),  # exactly half
                ((6, 70, 2), (3, 35)),
                ((6, 70, 3), (3, 35)),
                ((6, 70, 4), (3, 35)),
                ((6, 70, 1), (4, 35)),
                ((6, 70, 1), (3, 36)),
                ((6, 70, 1), (2, 35)),
                ((3, 35, 4), (6, 70)),
                ((90, 110, 3), (70, 45)),  # several strips, in each order
                ((110, 50, 1), (70, 61)),
                ((2, 700, 1), (3, 40)),
                ((3000, 2, 1), (2, 3)),
                ((2, 3, 1), (1, 3000)),
            ]:
                yield {"x": noise(rng, shape, dtype), "size": size, **mode}

    for mode in _MODES:
        yield {"x": noise(rng, (3, 512, 4)), "size": (2, 300), **mode}  # rows 2 KiB apart
        yield {"x": noise(rng, (3, 300, 4)), "size": (2, 512), **mode}
        yield {"x": noise(rng, (1, 65536, 1)), "size": (1, 3), **mode}
        yield {"x": noise(rng, (3, 1, 1)), "size": (65536, 1), **mode}

    wide: list[tuple[Any, int]] = [(np.uint8, 1400), (np.uint16, 700), (np.float32, 350)]
    for dtype, width in wide:
        # Tall windows over rows of more than 4 KiB, which are summed in sweeps.
        tall = noise(rng, (47, width, 3), dtype)
        yield {"x": tall, "size": (5, width), "interpolation": "bicubic"}
        # Rows a multiple of 2 KiB apart, staged in several runs.
        yield {"x": noise(rng, (35, 2048, 3), dtype), "size": (35, 50)}
    yield {"x": noise(rng, (29, 300, 4)), "size": (29, 512)}

    # A few uint8 rows go by dot products, in groups of four pixels, as do many that collide.
    for channels, width in [(2, 1024), (3, 2048), (4, 512)]:
        for size in [(7, 1), (5, 6), (7, 100), (6, 127), (2, width // 4)]:
            for name in _FILTERS:
                yield {"x": noise(rng, (7, width, channels)), "size": size, "interpolation": name}
        for new_width in (50, width // 2 + 1):
            yield {"x": noise(rng, (29, width, channels)), "size": (29, new_width)}
    bars = (np.arange(512) // 9 % 2 * 255).astype(np.uint8).repeat(4).reshape(1, 512, 4)
    yield {"x": bars.repeat(3, axis=0), "size": (3, 250), "interpolation": "lanczos"}

    # CUDA stages a row in pieces, and the windows here straddle them in each of two blocks.
    for dtype in (np.uint8, np.uint16, np.float32):
        yield {"x": noise(rng, (5, 2400, 3), dtype), "size": (5, 140), "interpolation": "bicubic"}

    # One of these weights lies too near a tie in fixed point for an estimate to settle it.
    yield {"x": noise(rng, (40, 67, 1)), "size": (40, 7), "interpolation": "lanczos"}

    # Sharp edges overshoot both ends of the range, and each pass saturates.
    for dtype in (np.uint8, np.uint16):
        edges = (rng.integers(0, 2, (12, 40, 1)) * np.iinfo(dtype).max).astype(dtype)
        for mode in _MODES[1:]:
            yield {"x": edges, "size": (31, 97), **mode}

    # The middle position is just below 2 in double, and 2 in float32.
    gap = row([0, np.nan, 2, 3, 4], np.float32)
    yield {"x": gap, "size": (1, 39), "antialias": False}

    # At exactly half the size OpenCV adds before it scales, so these overflow.
    yield {"x": np.full((6, 20, 1), 3e38, np.float32), "size": (3, 10), "antialias": False}

    # A tap with a weight of zero still spreads these.
    spoilt = noise(rng, (12, 40, 1), np.float32)
    spoilt[3, 4], spoilt[8, 20], spoilt[11, 39] = np.nan, np.inf, -np.inf
    for mode in _MODES:
        for size in [(36, 120), (12, 40), (5, 17)]:
            yield {"x": spoilt, "size": size, **mode}
