"""What `cvt_color` is timed against."""

import numpy as np

from opwright.bench.images import (
    Call,
    Tensor,
    arrays,
    as_nchw,
    from_nchw,
    is_planar,
    on_each,
    pillow_images,
)

_GRAY_WEIGHTS = {"rgb2gray": (0.299, 0.587, 0.114), "bgr2gray": (0.114, 0.587, 0.299)}
# Pillow's HSV has another range of hues, and its YCbCr is not YUV.
_PILLOW_MODES = {"rgb2gray": "L", "gray2rgb": "RGB", "rgb2rgba": "RGBA"}


def _converted(image: np.ndarray, code: str) -> np.ndarray:
    import cv2

    if code != "rgb2nv12":
        name = "YUV2RGB_NV12" if code == "nv122rgb" else code.upper()
        return cv2.cvtColor(image, getattr(cv2, f"COLOR_{name}"))
    result = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
    chroma = result[len(image) :]
    chroma[:] = cv2.merge(list(chroma.reshape(2, len(chroma), -1))).reshape(chroma.shape)
    return result


def opencv(x: np.ndarray, code: str, layout: str | None) -> Call | None:
    """`cv2.cvtColor`. Planes are merged before it and split after it, as it takes no others."""
    import cv2

    if is_planar(layout):

        def convert(planes: list[np.ndarray]) -> object:
            result = _converted(cv2.merge(planes) if len(planes) > 1 else planes[0], code)
            return cv2.split(result) if result.ndim == 3 else result

        return on_each(convert, [list(planes) for planes in x.reshape(-1, *x.shape[-3:])])
    images = arrays(x, layout)
    if x.ndim == 4 and "nv12" not in code:
        images = [np.ascontiguousarray(x).reshape(-1, *x.shape[2:])]  # a batch is one tall image
    return on_each(lambda image: _converted(image, code), images)


def pillow(x: np.ndarray, code: str, layout: str | None) -> Call | None:
    """`Image.convert`, for the codes that it has."""
    if x.dtype != np.uint8 or is_planar(layout) or code not in _PILLOW_MODES or x.shape[-1] == 4:
        return None
    return on_each(lambda image: image.convert(_PILLOW_MODES[code]), pillow_images(x, layout))


def torch_eager(x: Tensor, code: str, layout: str | None) -> Tensor:
    """Grey as torchvision computes it, and the codes that only move channels."""
    import torch

    batch = as_nchw(x, layout)
    if x.dtype == torch.uint16:
        raise NotImplementedError("torch has no arithmetic on uint16")
    if code in _GRAY_WEIGHTS:
        (a, b, c), (first, second, third) = _GRAY_WEIGHTS[code], batch[:, :3].split(1, dim=1)
        result = first.mul(a).add_(second, alpha=b).add_(third, alpha=c).to(x.dtype)
    elif code in ("rgb2bgr", "bgr2rgb") and batch.shape[1] > 1:
        result = batch[:, :3].flip(1)
    elif code == "gray2rgb":
        order = torch.contiguous_format if is_planar(layout) else torch.channels_last
        result = batch.expand(-1, 3, -1, -1).contiguous(memory_format=order)
    else:
        raise NotImplementedError(f"torch has no {code}")
    return from_nchw(result, x[..., None] if x.ndim == 2 else x, layout)
