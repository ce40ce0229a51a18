"""The oracle of adjust_color: Pillow itself, and torchvision's steps in NumPy's float32."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance

from opwright.testing.images import noise

# For each sixth of the circle, the shades of red, green and blue: value, low, rising or falling.
_SHADES = np.array([[0, 2, 1], [3, 0, 1], [1, 0, 2], [1, 3, 0], [2, 1, 0], [0, 1, 3]])


def _pillow(rgb: np.ndarray, mode: str, amount: float) -> np.ndarray:
    image = Image.fromarray(np.ascontiguousarray(rgb))
    if mode == "gray":
        return np.asarray(image.convert("L"))
    if mode == "saturation":
        return np.asarray(ImageEnhance.Color(image).enhance(amount))
    hsv = np.array(image.convert("HSV"))
    hsv[..., 0] += np.uint8(int(amount * 255) % 256)
    return np.asarray(Image.frombytes("HSV", image.size, hsv.tobytes()).convert("RGB"))


def _add_scaled(a: np.ndarray, b: np.ndarray, alpha: float) -> np.ndarray:
    return np.asarray(a + b.astype(np.float64) * np.float32(alpha), np.float32)


def _clipped(x: np.ndarray, white: int) -> np.ndarray:
    return np.where(x < 0, 0, np.where(x > white, white, x))


def _turned(rgb: np.ndarray, amount: float) -> np.ndarray:
    largest = rgb.argmax(axis=2, keepdims=True)
    # Of two zeros, the last is the value.
    value = np.take_along_axis(rgb, 2 - rgb[..., ::-1].argmax(axis=2, keepdims=True), 2)
    spread = value - rgb.min(axis=2, keepdims=True)
    saturation = spread / np.where(spread == 0, 1, value)
    r, g, b = np.dsplit((value - rgb) / np.where(spread == 0, 1, spread), 3)
    hue = np.choose(largest, [b - g, r + 2 - b, g + 4 - r]) * np.float32(1 / 6)
    sector, within = np.divmod(((hue + 1) % 1 + np.float32(amount)) % 1 * 6, 1)
    shares = [1 - saturation, saturation * within + (1 - saturation), 1 - saturation * within]
    shades = np.dstack([value, *(_clipped(share * value, 1) for share in shares)])
    turned = np.take_along_axis(shades, _SHADES[sector[..., 0].astype(int) % 6], 2)
    return np.where(np.isfinite(rgb).all(axis=2, keepdims=True), turned, np.nan)


def _torchvision(rgb: np.ndarray, mode: str, amount: float) -> np.ndarray:
    is_bytes, rgb = rgb.dtype == np.uint8, rgb.astype(np.float32)
    if mode == "hue":
        return _turned(rgb * (1 / 255), amount) * 255.999 if is_bytes else _turned(rgb, amount)
    red, green, blue = np.dsplit(rgb, 3)
    gray = _add_scaled(_add_scaled(red * 0.2989, green, 0.587), blue, 0.114)
    if mode == "gray":
        return gray
    blend = _add_scaled(rgb * np.float32(amount), np.floor(gray) if is_bytes else gray, 1 - amount)
    return _clipped(blend, 255 if is_bytes else 1)


def reference(x: np.ndarray, mode: str, amount: float, arithmetic: str) -> np.ndarray:
    if x.shape[2] == 1:
        return x
    adjust = _pillow if x.dtype == np.uint8 and arithmetic == "pillow" else _torchvision
    colours = adjust(x[..., :3], mode, amount).astype(x.dtype)
    return colours if mode == "gray" else np.dstack([colours, x[..., 3:]])


def arguments(rng: np.random.Generator, mode: str) -> dict[str, Any]:
    return {"amount": float(rng.uniform(-0.5, 0.5) if mode == "hue" else rng.uniform(0, 2.5))}


def samples() -> Iterator[dict[str, Any]]:
    red = np.array([[[255, 0, 0, 9]]], np.uint8)
    yield {"x": red, "mode": "gray", "expected": [[[76]]]}
    yield {"x": red, "mode": "saturation", "amount": 0.0, "expected": [[[76, 76, 76, 9]]]}
    yield {"x": red, "mode": "hue", "amount": 0.334, "expected": [[[0, 255, 0, 9]]]}
    # Every hue that is a whole number before Pillow truncates it.
    edge = np.array([(255, k, 0) for k in range(256)], np.uint8)
    orders = ([0, 1, 2], [1, 0, 2], [2, 0, 1], [2, 1, 0], [1, 2, 0], [0, 2, 1])
    circle = np.stack([edge[:, order] for order in orders])
    rng = np.random.default_rng(0)
    for arithmetic in ("pillow", "torchvision"):
        for amount in (-0.5, -0.004, 0.0, 0.5):
            yield {"x": circle, "mode": "hue", "amount": amount, "arithmetic": arithmetic}
        for amount in (0.1, 1.0, 1.1, 200.0, 1e18):
            x = noise(rng, (4, 64, 3)) // rng.choice(np.array([1, 100], np.uint8), (4, 64, 1))
            yield {"x": x, "mode": "saturation", "amount": amount, "arithmetic": arithmetic}
    for mode in ("saturation", "hue"):
        yield {"x": rng.random((8, 64, 3), np.float32), "mode": mode, "amount": 0.3}
