"""The oracle for `preprocess`: the whole image is resized, then sliced and normalised by NumPy."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opwright.testing.images import resized

from .shared import centre, resized_size

_INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "lanczos")
_DTYPES = (np.uint8, np.uint16, np.float32)


def reference(
    x: np.ndarray,
    resize: Sequence[int],
    crop: Sequence[int],
    mean: Sequence[float],
    std: Sequence[float],
    interpolation: str,
    order: str,
    max_value: float | None,
    alpha: bool | None,
    crop_rounding: str,
) -> np.ndarray:
    """One [H, W, C] image."""
    size = resized_size(x.shape[0], x.shape[1], resize)
    whole = resized(x, size, interpolation, True, order, alpha)
    scaled = whole[centre(size, crop, crop_rounding)].astype(np.float32) / np.float32(
        max_value or 255
    )
    return (scaled - np.array(mean, np.float32)) / np.array(std, np.float32)


def arguments(rng: np.random.Generator, x: np.ndarray) -> dict[str, Any]:
    """Draws the other arguments for an [H, W, C] image."""
    height, width, channels = (max(length, 1) for length in x.shape)

    def side(length: int) -> int:
        drawn = rng.integers(1, [8, 80, 80]).tolist()
        return int(np.clip(rng.choice([length, length // 2, length * 2, *drawn]), 1, 160))

    resize: tuple[int, ...] = (side(height), side(width))
    if rng.random() < 0.5:
        shorter, longer = sorted((height, width))
        resize = (min(side(shorter), max(2000 * shorter // longer, 1)),)
    sides = [min(length, 160) for length in resized_size(height, width, resize)]
    scales = [1.0, 255.0, 65535.0, rng.uniform(0.5, 5000), None, None, None, None]
    may_have_alpha = channels in (2, 4) and x.dtype != np.int32
    return {
        "max_value": scales[rng.integers(8 if x.dtype == np.uint8 else 4)],
        "alpha": (None, False, True, True)[rng.integers(4 if may_have_alpha else 2)],
        "resize": resize,
        "crop": tuple(n if rng.random() < 0.25 else int(rng.integers(1, n + 1)) for n in sides),
        "mean": tuple(rng.uniform(-1, 1, rng.choice([1, channels])).tolist()),
        "std": tuple(rng.uniform(0.1, 2, rng.choice([1, channels])).tolist()),
    }


def samples() -> Iterator[dict[str, Any]]:
    """Cases that random sizes seldom reach."""
    rng = np.random.default_rng(0)
    plain = {"mean": (0.0,), "std": (1.0,)}
    imagenet = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}

    def noise(shape: tuple[int, ...], dtype: type = np.uint8) -> np.ndarray:
        if dtype is np.float32:
            return rng.uniform(0, 255, shape).astype(np.float32)
        return rng.integers(0, np.iinfo(dtype).max + 1, shape).astype(dtype)

    # Three pixels are to be lost, and one of them goes on the left.
    for dtype, white in [(np.uint8, None), (np.uint8, 100), (np.uint16, 4095), (np.float32, 1)]:
        yield {
            "x": np.array([[9, 0, white or 255, 9, 9]], dtype),
            "max_value": white,
            "resize": (1,),
            "crop": (1, 2),
            "mean": (0.5,),
            "std": (0.25,),
            "expected": np.array([-2, 2], np.float32).reshape(1, 1, 1, 2),
        }

    # Every integer, since a division by 255 and a product with its inverse differ for some.
    for dtype, side in ((np.uint8, 16), (np.uint16, 256)):
        ramp = np.arange(side * side).astype(dtype).reshape(side, side)
        yield {"x": ramp, "resize": (side,), "crop": (side, side), "max_value": 255, **plain}

    photograph = noise((375, 500, 3))
    for image in (photograph, photograph.transpose(1, 0, 2).copy()):
        yield {"x": image, "resize": (256,), "crop": (224, 224), **imagenet}

    for dtype in _DTYPES:
        for interpolation in _INTERPOLATIONS:
            for shape, resize, crop in [
                ((1, 1, 3), (1,), (1, 1)),
                ((1, 1, 3), (9,), (4, 9)),
                ((40, 50, 3), (40,), (33, 41)),  # both passes left out
                ((75, 40, 3), (75, 51), (70, 30)),  # one pass left out
                ((37, 40, 3), (11, 40), (8, 21)),
                ((110, 50, 3), (80, 61), (71, 40)),  # vertically first, in several strips
                ((90, 110, 3), (80, 45), (71, 40)),
                # The whole resize decides the order, and the kept part alone would give the other.
                ((60, 100, 3), (30, 80), (30, 8)),
                ((100, 60, 3), (60, 50), (6, 50)),
                ((9, 2048, 3), (7, 50), (5, 37)),  # rows a multiple of 2 KiB apart
                ((48, 64, 3), (36,), (30, 30)),  # every third centre falls between two pixels
            ]:
                sizes = {"resize": resize, "crop": crop, "interpolation": interpolation}
                yield {"x": noise(shape, dtype), "max_value": 255, **sizes, **imagenet}

    # The crop's rows are premultiplied from its first column on.
    for dtype, channels in itertools.product(_DTYPES, (2, 4)):
        for sides, resize in [((40, 50), (40,)), ((110, 50), (80, 61)), ((90, 110), (80, 45))]:
            sizes = {"resize": resize, "crop": (35, 21), "interpolation": "bicubic"}
            x = noise((*sides, channels), dtype)
            yield {"x": x, "max_value": 255, "alpha": True, **sizes, **plain}

    # A negative std turns the sign of a zero too.
    black = np.zeros((2, 2, 4), np.uint8)
    yield {"x": black, "resize": (3,), "crop": (3, 3), "mean": (0.0,), "std": (1, -1, 2, -2)}

    # The longest side, of which the crop reads a few pixels.
    yield {"x": noise((1, 65536)), "resize": (1,), "crop": (1, 5), **plain}
    yield {"x": noise((2, 3)), "resize": (3, 65536), "crop": (2, 5), **plain}
