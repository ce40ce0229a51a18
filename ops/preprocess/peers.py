"""The chains of calls that `preprocess` is timed against.

Each folds the three steps of the normalisation into a product and a sum, which is faster and
rounds differently. A list's results are not stacked, so the peers are spared that copy.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, is_planar, pillow_images

from .shared import centre, resized_size


def _folded(
    mean: Sequence[float], std: Sequence[float], max_value: float | None, **_: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The factor and the term, as [C, 1, 1]."""
    means, stds = (np.reshape(values, (-1, 1, 1)) for values in (mean, std))
    return (1 / ((max_value or 255) * stds)).astype(np.float32), (-means / stds).astype(np.float32)


def _chain(
    cropped: Callable[[Any], np.ndarray], parts: list[Any], channels: int, **given: Any
) -> Call:
    """`parts` are images, or their planes. `cropped` resizes and crops one."""
    factors, terms = (np.broadcast_to(each, (channels, 1, 1)) for each in _folded(**given))
    *crop, together = np.atleast_3d(cropped(parts[0])).shape

    def call() -> np.ndarray:
        result = np.empty((len(parts), together, *crop), np.float32)
        for k, (part, planes) in enumerate(zip(parts, result, strict=True)):
            own = slice(k * together % channels, k * together % channels + together)
            planes[:] = np.atleast_3d(cropped(part)).transpose(2, 0, 1)
            planes *= factors[own]
            planes += terms[own]
        return result.reshape(-1, channels, *crop)

    return call


def _sizes(x: np.ndarray, layout: str | None) -> tuple[int, int, int]:
    """The height, the width and the channels."""
    if x.ndim == 2:
        return x.shape[0], x.shape[1], 1
    a, b, c = x.shape[-3:]
    return (b, c, a) if is_planar(layout) else (a, b, c)


def opencv(
    x: np.ndarray, resize: Sequence[int], interpolation: str, layout: str | None, **given: Any
) -> Call | None:
    """`cv2.resize`, which has none of the antialiased filters, and NumPy."""
    if interpolation != "nearest":
        return None
    import cv2

    height, width, channels = _sizes(x, layout)
    size = resized_size(height, width, resize)
    kept = centre(size, given["crop"], given["crop_rounding"])

    def cropped(image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)[kept]

    return _chain(cropped, arrays(x, layout), channels, **given)


def pillow(
    x: np.ndarray, resize: Sequence[int], interpolation: str, layout: str | None, **given: Any
) -> Call | None:
    """`Image.resize` of just the box that the crop keeps, and NumPy. It has alpha in uint8 only."""
    alpha = bool(given["alpha"]) and interpolation != "nearest"
    if alpha and (x.dtype != np.uint8 or given["order"] != "auto"):
        return None
    from PIL import Image

    height, width, channels = _sizes(x, layout)
    size, crop = resized_size(height, width, resize), given["crop"]
    rows, columns = centre(size, crop, given["crop_rounding"])
    down, across = height / size[0], width / size[1]
    right, bottom = min(columns.stop * across, width), min(rows.stop * down, height)
    box = (columns.start * across, rows.start * down, right, bottom)
    resample = Image.Resampling[interpolation.upper()]

    def cropped(image: Image.Image) -> np.ndarray:
        if given["order"] == "horizontal_first" and not alpha:
            image = image.resize((size[1], height), resample)
        elif not alpha:
            return np.asarray(image.resize((crop[1], crop[0]), resample, box))
        return np.asarray(image.resize((size[1], size[0]), resample))[rows, columns]

    return _chain(cropped, pillow_images(x, layout, alpha), channels, **given)


def torch_saved(x: Tensor, **given: Any) -> dict[str, Any]:
    import torch

    factors, terms = (torch.from_numpy(each).to(x.device) for each in _folded(**given))
    return {"factors": factors, "terms": terms}


def torch_eager(
    x: Tensor,
    resize: Sequence[int],
    crop: Sequence[int],
    factors: Tensor,
    terms: Tensor,
    interpolation: str,
    alpha: bool | None,
    crop_rounding: str,
    layout: str | None,
) -> Tensor:
    """On the CPU it resizes uint8 as it is, which is several times faster than in float32."""
    import torch

    images, nearest = as_nchw(x, layout), interpolation == "nearest"
    if alpha and not nearest:
        raise NotImplementedError("torch does not weight colours by alpha")
    if x.dtype == torch.uint16 or (x.is_cuda and not nearest):
        images = images.float()
    size = resized_size(images.shape[2], images.shape[3], resize)
    resized = torch.nn.functional.interpolate(
        images, size, mode="nearest-exact" if nearest else interpolation, antialias=not nearest
    )
    rows, columns = centre(size, crop, crop_rounding)
    kept = resized[..., rows, columns]
    result = kept.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    return result.mul_(factors).add_(terms)
