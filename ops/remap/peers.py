"""What `remap` is timed against."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opwright.bench.images import Call, Tensor, as_nchw, from_nchw, is_planar, with_fills


def _planes(positions: Any, x: Any, layout: str | None) -> Any:
    """A map as [N, H, W], whether or not it has an axis for its one channel."""
    batch = positions if x.ndim == 4 else positions[None]
    return batch if batch.ndim == 3 else batch[:, 0] if is_planar(layout) else batch[..., 0]


def bench_data(x: Tensor, map_x: Tensor, layout: str | None) -> dict[str, np.ndarray]:
    """A lens's distortion, which leaves the corners outside the image."""
    count, height, width = _planes(map_x, x, layout).shape
    sides = x.shape[-2:] if is_planar(layout) or x.ndim == 2 else x.shape[-3:-1]
    centred = np.stack(np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)))
    bent = centred * (0.85 + 0.15 * (centred**2).sum(axis=0))
    return {
        name: np.tile((at + 1) * (side - 1) / 2, (count, 1, 1)).reshape(map_x.shape)
        for name, at, side in zip(("map_x", "map_y"), bent, sides[::-1], strict=True)
    }


def opencv(
    x: np.ndarray,
    map_x: np.ndarray,
    map_y: np.ndarray,
    interpolation: str,
    border: str,
    value: Sequence[float],
    layout: str | None,
) -> Call | None:
    """`cv2.remap`, with IPP where the build has it. A position must fit its integers."""
    if border != "constant" and not all((np.abs(at) < 2**31).all() for at in (map_x, map_y)):
        return None
    import cv2

    images = with_fills(x, layout, value)
    xs, ys = (np.ascontiguousarray(_planes(each, x, layout)) for each in (map_x, map_y))
    flag = ("nearest", "bilinear", "bicubic").index(interpolation)
    kind = getattr(cv2, f"BORDER_{border.upper()}")
    owners = np.arange(len(images)) * len(xs) // max(len(images), 1)
    calls = [
        (image, xs[n], ys[n], flag, None, kind, fill)
        for (image, fill), n in zip(images, owners, strict=True)
    ]
    return lambda: [cv2.remap(*call) for call in calls]


def torch_eager(
    x: Tensor,
    map_x: Tensor,
    map_y: Tensor,
    interpolation: str,
    border: str,
    value: Sequence[float],
    layout: str | None,
) -> Tensor:
    """`grid_sample`, whose positions run from -1 to 1. It takes only floats."""
    import torch

    mode = {"constant": "zeros", "replicate": "border", "reflect101": "reflection"}.get(border)
    images = as_nchw(x, layout).float()
    if not mode or (mode == "zeros" and any(value)) or 1 in images.shape[2:]:
        raise NotImplementedError("torch has no such border, and no scale for a side of one pixel")
    sides = zip((map_x, map_y), (images.shape[3], images.shape[2]), strict=True)
    grid = torch.stack([_planes(at, x, layout) * (2 / (side - 1)) - 1 for at, side in sides], -1)
    sampled = torch.nn.functional.grid_sample(images, grid, interpolation, mode, True)
    levels = sampled if x.is_floating_point() else sampled.round().clamp(0, 255)
    return from_nchw(levels.to(x.dtype), x, layout)
