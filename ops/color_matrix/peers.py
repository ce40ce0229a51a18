"""What color_matrix is timed beside."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, is_planar, pillow_images


def opencv(x: np.ndarray, matrix: np.ndarray, layout: str | None) -> Call | None:
    import cv2

    if is_planar(layout):
        return None
    pairs = list(zip(arrays(x, layout), matrix.reshape(-1, *matrix.shape[-2:]), strict=True))
    return lambda: [cv2.transform(*pair) for pair in pairs]


def pillow(x: np.ndarray, matrix: np.ndarray, layout: str | None) -> Call | None:
    mode = {(3, 4): "RGB", (1, 4): "L"}.get(matrix.shape[-2:])
    if not mode or x.dtype != np.uint8 or is_planar(layout) or x.shape[-1] != 3:
        return None
    matrices = map(tuple, matrix.reshape(-1, 4 * len(mode)).tolist())
    pairs = list(zip(pillow_images(x, layout), matrices, strict=True))
    return lambda: [image.convert(mode, own) for image, own in pairs]


def torch_eager(x: Tensor, matrix: Tensor, layout: str | None) -> Tensor:
    import torch

    batch = as_nchw(x, layout)
    weights, offsets = matrix.tensor_split([batch.shape[1]], dim=-1)
    sums = weights @ batch.flatten(2).to(matrix.dtype)
    if offsets.numel():
        sums += offsets
    if not x.is_floating_point():
        sums = sums.clamp_(0, torch.iinfo(x.dtype).max).round_().to(x.dtype)
    return from_nchw(sums.unflatten(2, batch.shape[2:]), x[..., None] if x.ndim == 2 else x, layout)
