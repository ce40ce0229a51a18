"""What adjust_tone is timed beside."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, is_planar, on_each


def bench_data(x: Tensor) -> dict[str, Tensor]:
    """Less than the full range, or autocontrast would have nothing to do."""
    return {"x": x // 4 * 3 + x % 3 + 30}


def _equalized(images: Tensor) -> Tensor:
    import torch

    levels = images.flatten(2).long()
    counts = levels.new_zeros(*levels.shape[:2], 256)
    counts.scatter_add_(2, levels, levels.new_ones(()).expand(levels.shape))
    step = (levels.shape[2] - counts.gather(2, levels.amax(2, keepdim=True))) // 255
    tables = (counts.cumsum(2) - counts + step // 2) // step.clamp(min=1)
    tables = torch.where(step > 0, tables.clamp(max=255), torch.arange(256, device=step.device))
    return tables.to(images.dtype).gather(2, levels).view(images.shape)


def torch_eager(x: Tensor, mode: str, factor: float, layout: str | None) -> Tensor:
    """In floating point, as torchvision computes it on tensors."""
    import torch

    images = as_nchw(x, layout)
    if mode == "equalize_opencv" or images.shape[1] == 4:
        raise NotImplementedError("torchvision has neither OpenCV's rule nor alpha")
    if mode == "equalize":
        return from_nchw(_equalized(images), x, layout)
    real = images.float()
    if mode == "contrast":
        means = real.mean((2, 3), keepdim=True)
        if images.shape[1] == 3:
            means = 0.299 * means[:, :1] + 0.587 * means[:, 1:2] + 0.114 * means[:, 2:]
        real = real.mul_(factor).add_((means + 0.5).floor() * (1 - factor))
    else:
        low, high = real.amin((2, 3), keepdim=True), real.amax((2, 3), keepdim=True)
        varies = high > low
        real = real.sub_(low * varies).mul_(torch.where(varies, 255 / (high - low), 1))
    return from_nchw(real.clamp_(0, 255).to(x.dtype), x, layout)


def _channels(x: np.ndarray, layout: str | None) -> int:
    return 1 if x.ndim == 2 else x.shape[-3 if is_planar(layout) else -1]


def pillow(x: np.ndarray, mode: str, factor: float, layout: str | None) -> Call | None:
    from PIL import Image, ImageEnhance, ImageOps

    if mode == "equalize_opencv" or (mode != "contrast" and _channels(x, layout) == 4):
        return None
    pixels = arrays(np.moveaxis(x, -3, -1) if is_planar(layout) else x, None)
    images = [Image.fromarray(each[..., 0] if each.shape[2] == 1 else each) for each in pixels]
    if mode == "contrast":
        return on_each(lambda image: ImageEnhance.Contrast(image).enhance(factor), images)
    return on_each(getattr(ImageOps, mode), images)


def opencv(x: np.ndarray, mode: str, factor: float, layout: str | None) -> Call | None:
    """Its nearest calls for contrast and autocontrast round where Pillow truncates."""
    import cv2

    channels = _channels(x, layout)
    if mode == "equalize" or channels == 4 or (mode == "contrast" and is_planar(layout)):
        return None

    def on_plane(plane: np.ndarray) -> np.ndarray:
        if mode == "equalize_opencv":
            return cv2.equalizeHist(plane)
        return cv2.normalize(plane, None, 0, 255, cv2.NORM_MINMAX)

    def adjust(image: np.ndarray) -> np.ndarray:
        is_grey = image.shape[2] == 1
        if mode != "contrast":
            return on_plane(image) if is_grey else cv2.merge(list(map(on_plane, cv2.split(image))))
        mean = cv2.mean(image if is_grey else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))[0]
        return cv2.addWeighted(image, factor, image, 0, round(mean) * (1 - factor))

    return on_each(adjust, arrays(x, layout))
