"""What `warp_affine` is timed against."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, on_each, pillow_images

from .shared import opencv_warp


def _to_source(matrix: Sequence[float], inverse: bool) -> np.ndarray:
    square = np.array([*matrix, 0, 0, 1], np.float64).reshape(3, 3)
    return square if inverse else np.linalg.inv(square)


def opencv(x: np.ndarray, layout: str | None, **given: Any) -> Call:
    """`cv2.warpAffine`, with IPP where the build has it."""
    return on_each(lambda image: opencv_warp(image, **given), arrays(x, layout))


def pillow(
    x: np.ndarray,
    matrix: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    border: str,
    inverse: bool,
    layout: str | None,
) -> Call | None:
    """`Image.transform`, which has only the constant border, and does not blend uint16."""
    if border != "constant" or (x.dtype == np.uint16 and interpolation != "nearest"):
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
    layout: str | None,
) -> Tensor:
    """`grid_sample`, with one grid for a batch. It takes only floats, so integers are converted."""
    import torch
    from torch.nn import functional

    modes = {"constant": "zeros", "replicate": "border", "reflect101": "reflection"}
    if border not in modes:
        raise NotImplementedError("torch has no such border")
    images = as_nchw(x, layout).float()
    grid = functional.affine_grid(theta, [1, 1, *size], align_corners=True)
    warped = functional.grid_sample(
        images, grid.expand(len(images), -1, -1, -1), interpolation, modes[border], True
    )
    if not x.is_floating_point():
        warped = warped.round().clamp(0, torch.iinfo(x.dtype).max)
    return from_nchw(warped.to(x.dtype), x, layout)
