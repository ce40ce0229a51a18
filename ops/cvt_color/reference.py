"""The oracle for `cvt_color`: OpenCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import without_ipp

_FROM_COLOUR = ["rgb2gray", "bgr2gray", "rgb2bgr", "bgr2rgb", "rgb2rgba", "rgb2hsv", "rgb2yuv"]
_CODES_BY_CHANNELS = {
    1: ["gray2rgb", "rgb2bgr", "rgb2rgba"],
    3: [*_FROM_COLOUR, "hsv2rgb", "yuv2rgb"],
    4: _FROM_COLOUR,
}
_WIDEST_VECTOR = 64  # in pixels. OpenCV has other code for what is left of a row after its vectors.
_OTHER_NAMES = {"nv122rgb": "YUV2RGB_NV12", "rgb2nv12": "RGB2YUV_I420"}


def with_opencv(image: np.ndarray, code: str) -> np.ndarray:
    """Converts one contiguous [H, W, C] image. A result of one channel has no axis for it."""
    import cv2

    result = cv2.cvtColor(image, getattr(cv2, "COLOR_" + _OTHER_NAMES.get(code, code.upper())))
    if code == "rgb2nv12":
        chroma = result[len(image) :]
        u, v = chroma.reshape(2, len(chroma), -1)
        chroma[:] = cv2.merge([u, v]).reshape(chroma.shape)
    return result


def reference(x: np.ndarray, code: str) -> np.ndarray:
    """Converts one [H, W, C] image."""
    is_real_hsv = x.dtype == np.float32 and "hsv" in code
    # OpenCV wraps a negative hue only in its code for single pixels, which otherwise agrees.
    image = x.reshape(-1, 1, 3) if is_real_hsv and code == "hsv2rgb" else x
    with without_ipp():
        result = np.atleast_3d(with_opencv(image, code))
    if is_real_hsv:
        # There, what OpenCV gives depends on the pixel's place in its row.
        is_finite = np.isfinite(x[..., :3]).all(axis=2, keepdims=True)
        return np.where(is_finite, result.reshape(*x.shape[:2], 3), np.float32("nan"))
    return result


def must_equal(x: np.ndarray, code: str) -> bool:
    """True, except where OpenCV may leave its vector code for some that rounds otherwise."""
    varying = (
        ["rgb2hsv", "rgb2gray", "bgr2gray", "rgb2yuv"] if x.dtype == np.float32 else ["hsv2rgb"]
    )
    return x.shape[1] % _WIDEST_VECTOR == 0 or code not in varying


def magnitude(x: np.ndarray, code: str) -> np.ndarray | float:
    """In float32, a factor of 4 turns the contract's quarter of a unit into 1 ULP."""
    if x.dtype != np.float32:
        return 0.0
    if code == "rgb2hsv":
        return np.array([4 * 360.0, 0, 0])
    least = 0.5 if code == "rgb2yuv" else np.finfo(np.float32).tiny
    return 8 * np.abs(x[..., :3]).max(axis=2, keepdims=True, initial=least).astype(np.float64)


def _codes(shape: tuple[int, ...], dtype: str) -> list[str]:
    height, width, channels = shape
    codes = [c for c in _CODES_BY_CHANNELS.get(channels, []) if dtype != "uint16" or "hsv" not in c]
    if dtype == "uint8" and width % 2 == 0 and height % (3 if channels == 1 else 2) == 0:
        codes.append("nv122rgb" if channels == 1 else "rgb2nv12")
    return codes


def arguments(rng: np.random.Generator, x: np.ndarray, dtype: str) -> dict[str, Any]:
    """Draws a code that fits an [H, W, C] image. NV12 seldom fits, so it is preferred."""
    codes = _codes(x.shape, dtype) or ["rgb2bgr"]
    takes_nv12 = "nv12" in codes[-1] and rng.random() < 0.6
    return {"code": codes[-1 if takes_nv12 else rng.integers(len(codes))]}


def _known_answers() -> Iterator[dict[str, Any]]:
    def row(*pixels: list[int]) -> np.ndarray:
        return np.array([pixels], np.uint8)

    # Truncation would give 0 and 254.
    yield {"x": row([1, 1, 1], [255] * 3), "code": "rgb2gray", "expected": row([1], [255])}
    primaries = row([255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0])
    hues = row([0, 255, 255], [60, 255, 255], [120, 255, 255], [0, 0, 0])
    yield {"x": primaries, "code": "rgb2gray", "expected": row([76], [150], [29], [0])}
    yield {"x": primaries, "code": "rgb2hsv", "expected": hues}
    yield {"x": hues, "code": "hsv2rgb", "expected": primaries}
    yield {"x": row([1, 2, 3]), "code": "rgb2rgba", "expected": row([1, 2, 3, 255])}
    white, video = np.full((2, 2, 3), 255, np.uint8), np.array([235] * 4 + [128] * 2, np.uint8)
    yield {"x": white, "code": "rgb2nv12", "expected": video.reshape(3, 2, 1)}
    yield {"x": video.reshape(3, 2), "code": "nv122rgb", "expected": white}


def samples() -> Iterator[dict[str, Any]]:
    """Every code with every channel count, on enough pixels to show a weight that is off by 1."""
    yield from _known_answers()
    rng = np.random.default_rng(0)

    def noise(shape: tuple[int, int, int], dtype: str) -> np.ndarray:
        if dtype == "float32":
            return rng.random(shape, dtype=np.float32)
        return rng.integers(0, np.iinfo(dtype).max + 1, shape).astype(dtype)

    for dtype in ("uint8", "uint16", "float32"):
        for channels in _CODES_BY_CHANNELS:
            shape = (6, 576 if dtype == "uint8" else 128, channels)
            for code in _codes(shape, dtype):
                yield {"x": noise(shape, dtype), "code": code}
                planes = noise((channels, 6, 38), dtype)
                yield {"x": planes, "code": code, "layout": "CHW"}

    # Large enough for threads, whose bands may start on odd rows.
    yield {"x": noise((303, 600, 1), "uint8"), "code": "nv122rgb"}
    yield {"x": noise((202, 600, 3), "uint8"), "code": "rgb2nv12"}

    # Every y with every u, and with every v.
    luma = np.tile(np.arange(256).reshape(2, 128), (256, 1))
    chroma = np.arange(256).repeat(128).reshape(256, 128)
    yield {"x": np.vstack([luma, chroma]).astype(np.uint8), "code": "nv122rgb"}

    # Channels that tie for the largest, and hues on and between the sixths of several turns.
    levels = np.stack(np.meshgrid(*[[0, 1, 128, 255]] * 3), axis=-1).reshape(1, 64, 3)
    yield {"x": levels.astype(np.uint8), "code": "rgb2hsv"}
    yield {"x": (levels / 255).astype(np.float32), "code": "rgb2hsv"}
    # Every range and every value, whose reciprocals a GPU only estimates.
    pairs = np.stack(np.meshgrid(np.arange(256), np.arange(256), 0), axis=-1).reshape(256, 256, 3)
    yield {"x": pairs.astype(np.uint8), "code": "rgb2hsv"}
    yield {"x": np.maximum(pairs, pairs[..., 1:2]).astype(np.uint8), "code": "rgb2hsv"}
    turns = noise((2, 128, 3), "float32")
    turns[..., 0] = np.arange(-128, 128).reshape(2, 128) * 7.5
    yield {"x": turns, "code": "hsv2rgb"}

    spoilt = noise((9, 64, 3), "float32")
    for k, value in enumerate(np.repeat([np.nan, np.inf, -np.inf], 3)):
        spoilt[k, k, k % 3] = value
    for code in _CODES_BY_CHANNELS[3]:
        yield {"x": spoilt, "code": code}
