"""What adjust_color is timed beside."""

from collections.abc import Callable

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, is_planar, on_each


def _interleaved(x: np.ndarray, layout: str | None) -> list[np.ndarray]:
    return arrays(np.moveaxis(x, -3, -1) if is_planar(layout) else x, None)


def _turned_levels(amount: float) -> np.ndarray:
    """[3, 256]: the hue turns, and the saturation and the value stay."""
    return (np.arange(256) + np.array([[int(amount * 255)], [0], [0]])).astype(np.uint8)


def pillow(
    x: np.ndarray, mode: str, amount: float, arithmetic: str, layout: str | None
) -> Call | None:
    """Its hue goes through a table, which is faster than torchvision's split and merge."""
    from PIL import Image, ImageEnhance

    pixels = _interleaved(x, layout)
    if x.dtype != np.uint8 or arithmetic != "pillow":
        return None
    if pixels[0].shape[2] == 1:
        return on_each(Image.Image.copy, [Image.fromarray(image[..., 0]) for image in pixels])
    table = _turned_levels(amount if mode == "hue" else 0).ravel().tolist()

    def turn(image: Image.Image) -> Image.Image:
        turned = image.convert("HSV").point(table).convert("RGB")
        if image.mode == "RGBA":
            turned.putalpha(image.getchannel("A"))
        return turned

    functions: dict[str, Callable[[Image.Image], object]] = {
        "gray": lambda image: image.convert("L"),
        "saturation": lambda image: ImageEnhance.Color(image).enhance(amount),
        "hue": turn,
    }
    return on_each(functions[mode], [Image.fromarray(image) for image in pixels])


def opencv(x: np.ndarray, mode: str, amount: float, layout: str | None) -> Call | None:
    """The nearest that it has, for interleaved RGB. Saturation is a colour matrix."""
    import cv2

    images = arrays(x, layout)
    if x.dtype != np.uint8 or images[0].shape[2] != 3:
        return None
    matrix = amount * np.eye(3) + (1 - amount) * np.array([0.299, 0.587, 0.114])
    table = _turned_levels(amount if mode == "hue" else 0).T[None].copy()

    def turn(image: np.ndarray) -> np.ndarray:
        hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)
        return cv2.cvtColor(cv2.LUT(hsv, table), cv2.COLOR_HSV2RGB_FULL)

    functions: dict[str, Callable[[np.ndarray], object]] = {
        "gray": lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
        "saturation": lambda image: cv2.transform(image, matrix),
        "hue": turn,
    }
    return on_each(functions[mode], [np.concatenate(images)])  # a batch is one tall image


def _turn(rgb: Tensor, amount: float) -> Tensor:
    import torch

    (r, g, b), low, value = rgb.split(1, dim=1), rgb.amin(1, True), rgb.amax(1, True)
    spread = value - low
    lead = torch.where(r == value, g - b, torch.where(g == value, b - r, r - g))
    primary = torch.where(r == value, 0, torch.where(g == value, 2, 4))
    sixths = primary + lead / torch.where(spread == 0, 1, spread) + 6 * amount
    own = (sixths - torch.arange(0, 6, 2, device=rgb.device).view(3, 1, 1)) % 6
    fade = (2 - (own - 3).abs()).clamp(0, 1)
    shade = (1 - fade * spread / torch.where(spread == 0, 1, value)) * value
    return torch.where((fade == 0) & shade.isfinite(), value, shade.clamp(0, 1))


def torch_eager(x: Tensor, mode: str, amount: float, layout: str | None) -> Tensor:
    """Grey and saturation as torchvision computes them, and the hue in fewer steps."""
    import torch

    batch = as_nchw(x, layout)
    if batch.shape[1] == 1:
        return x.clone()
    rgb, is_bytes = batch[:, :3], x.dtype == torch.uint8
    if mode == "hue":
        result = _turn(rgb / 255, amount) * 255.999 if is_bytes else _turn(rgb, amount)
    else:
        r, g, b = rgb.split(1, dim=1)
        result = r.mul(0.2989).add_(g, alpha=0.587).add_(b, alpha=0.114)
    if mode == "saturation":
        gray = result.floor_() if is_bytes else result
        result = rgb.mul(amount).add_(gray, alpha=1 - amount).clamp_(0, 255 if is_bytes else 1)
    if mode != "gray" and batch.shape[1] == 4:
        result = torch.cat([result, batch[:, 3:]], dim=1)
    return from_nchw(result.to(x.dtype), x, layout)
