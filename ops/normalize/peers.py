"""What `normalize` is timed against."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, is_planar


def opencv(x: np.ndarray, mean: Sequence[float], std: Sequence[float], layout: str | None) -> Call:
    """One pass: `cv2.LUT` for uint8, and else a product and a sum, which round differently."""
    import cv2

    planar = is_planar(layout) or x.ndim == 2
    channels = 1 if x.ndim == 2 else x.shape[-3 if planar else -1]
    means, stds = np.broadcast_to(mean, channels), np.broadcast_to(std, channels)
    # [plane, y, x, channel]; an interleaved batch is one tall image.
    shape = (-1, *x.shape[-2:], 1) if planar else (1, -1, *x.shape[-2:])
    planes = np.ascontiguousarray(x).reshape(shape)
    tables = ((np.arange(256).reshape(256, 1, 1) - means) / stds).astype(np.float32)
    own_tables = [tables[..., [c]].copy() for c in range(channels)] if planar else [tables]
    matrix = np.column_stack([np.diag(1 / stds), -means / stds])

    def convert(plane: np.ndarray, c: int, to: np.ndarray) -> None:
        if x.dtype == np.uint8:
            cv2.LUT(plane, own_tables[c], to)
        elif plane.shape[2] == 1:
            cv2.addWeighted(plane, matrix[c, c], plane, 0, matrix[c, -1], to, cv2.CV_32F)
        else:
            cv2.transform(plane.astype(np.float32, copy=False), matrix, to)

    def call() -> np.ndarray:
        result = np.empty(planes.shape, np.float32)
        for k, (plane, to) in enumerate(zip(planes, result, strict=True)):
            convert(plane, k % channels, to)
        return result

    return call


def torch_saved(
    x: Tensor, mean: Sequence[float], std: Sequence[float], layout: str | None
) -> dict[str, Tensor]:
    """The arguments as tensors that broadcast over `x`."""
    import torch

    shape = (-1, 1, 1) if is_planar(layout) else (-1,)
    means, stds = (torch.tensor(v, device=x.device).view(shape) for v in (mean, std))
    return {"means": means, "stds": stds}


def torch_eager(x: Tensor, means: Tensor, stds: Tensor) -> Tensor:
    import torch

    centred = x - means if x.dtype == torch.float32 else x.float().sub_(means)
    return centred.div_(stds)
