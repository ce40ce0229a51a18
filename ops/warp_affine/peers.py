"""What `warp_affine` is timed against."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.bench.images import (
    Call,
    Tensor,
    as_nchw,
    from_nchw,
    on_each,
    pillow_images,
    with_fills,
)


def _to_source(matrix: Sequence[float], inverse: bool) -> np.ndarray:
    square = np.array([*matrix, 0, 0, 1], np.float64).reshape(3, 3)
    return square if inverse else np.linalg.inv(square)


def opencv(
    x: np.ndarray,
    matrix: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    border: str,
    value: Sequence[float],
    inverse: bool,
    alpha: bool | None,
    layout: str | None,
) -> Call | None:
    """`cv2.warpAffine`, with IPP where the build has it. It does not weight colours by alpha."""
    if alpha and interpolation != "nearest":
        return None
    import cv2

    filters = {
        "nearest": cv2.INTER_NEAREST,
        "bilinear": cv2.INTER_LINEAR,
        "bicubic": cv2.INTER_CUBIC,
    }
    flags = filters[interpolation] | (cv2.WARP_INVERSE_MAP if inverse else 0)
    rows, kind = np.reshape(matrix, (2, 3)).astype(float), getattr(cv2, f"BORDER_{border.upper()}")
    return on_each(
        lambda each: cv2.warpAffine(each[0], rows, (size[1], size[0]), None, flags, kind, each[1]),
        with_fills(x, layout, value),
    )


def pillow(
    x: np.ndarray,
    matrix: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    border: str,
    value: Sequence[float],
    inverse: bool,
    layout: str | None,
) -> Call | None:
    """`Image.transform`. Its bilinear does not blend with the border, and its cubic differs."""
    if border != "constant" or any(value) or interpolation != "nearest":
        return None
    from PIL import Image

    # Pillow's pixels have their centres at halves.
    to_source = _to_source(matrix, inverse)[:2]
    to_source[:, 2] += (1 - to_source[:, :2].sum(axis=1)) / 2
    data, resample = to_source.ravel().tolist(), Image.Resampling[interpolation.upper()]
    return on_each(
        lambda image: image.transform((size[1], size[0]), Image.Transform.AFFINE, data, resample),
        pillow_images(x, layout),
    )


def torch_saved(
    x: Tensor, matrix: Sequence[float], size: Sequence[int], inverse: bool, layout: str | None
) -> dict[str, Any]:
    """The matrix between sides that run from -1 to 1, on the images' device."""
    import torch

    def to_pixels(height: int, width: int) -> np.ndarray:
        return np.array([[width - 1, 0, width - 1], [0, height - 1, height - 1], [0, 0, 2]]) / 2

    source = to_pixels(*as_nchw(x, layout).shape[2:])
    theta = np.linalg.pinv(source) @ _to_source(matrix, inverse) @ to_pixels(*size)
    return {"theta": torch.tensor(theta[None, :2], dtype=torch.float32, device=x.device)}


def torch_eager(
    x: Tensor,
    theta: Tensor,
    size: Sequence[int],
    interpolation: str,
    border: str,
    value: Sequence[float],
    alpha: bool | None,
    layout: str | None,
) -> Tensor:
    """`grid_sample`, with one grid for a batch. It takes only floats, so integers are converted."""
    import torch
    from torch.nn import functional

    modes = {"constant": "zeros", "replicate": "border", "reflect101": "reflection"}
    if border not in modes or (border == "constant" and any(value)):
        raise NotImplementedError("torch has no such border")
    if alpha and interpolation != "nearest":
        raise NotImplementedError("torch does not weight colours by alpha")
    images = as_nchw(x, layout).float()
    if 1 in (*images.shape[2:], *size):
        raise NotImplementedError("torch's grid has no scale along a side of one pixel")
    grid = functional.affine_grid(theta, [1, 1, *size], align_corners=True)
    warped = functional.grid_sample(
        images, grid.expand(len(images), -1, -1, -1), interpolation, modes[border], True
    )
    if not x.is_floating_point():
        warped = warped.round().clamp(0, torch.iinfo(x.dtype).max)
    return from_nchw(warped.to(x.dtype), x, layout)
