"""Upright bounding boxes. After each step they have their own dtype again, as in torchvision."""

from typing import Any

import numpy as np
import torch

from opwright.transforms import tv_tensors
from opwright.transforms.targets.base import Fill, Sides, Target
from opwright.transforms.warps import Size, Warp

# For each format, how much of the extent lies before the point that it gives.
_ANCHORS = {"XYXY": None, "XYWH": 0.0, "CXCYWH": 0.5}


class Boxes(Target):
    kind = "BoundingBoxes"

    def __init__(self, boxes: Any) -> None:
        if boxes.format.name not in _ANCHORS:
            raise ValueError(
                f"boxes of format {boxes.format.name}; supported: {', '.join(_ANCHORS)}"
            )
        self._like, self._anchor = boxes, _ANCHORS[boxes.format.name]
        self._values = boxes.as_subclass(torch.Tensor).reshape(-1, 2, 2)
        self._size: Size = (int(boxes.canvas_size[0]), int(boxes.canvas_size[1]))

    @property
    def size(self) -> Size:
        return self._size

    def _corners(self) -> torch.Tensor:
        """[N, 2, 2]: the least x and y, and the greatest."""
        values = self._values.to(torch.promote_types(self._values.dtype, torch.float32))
        if self._anchor is None:
            return values
        least = values[:, 0] - self._anchor * values[:, 1]
        return torch.stack([least, least + values[:, 1]], 1)

    def _store(self, corners: torch.Tensor, size: Size, clamps: bool = True) -> None:
        if clamps and getattr(self._like, "clamping_mode", "soft") is not None:
            corners = corners.clamp(min=0).minimum(corners.new_tensor(size[::-1]))
        if self._anchor is not None:
            extent = corners[:, 1] - corners[:, 0]
            corners = torch.stack([corners[:, 0] + self._anchor * extent, extent], 1)
        self._values, self._size = corners.to(self._values.dtype), size

    def crop(self, top: int, left: int, height: int, width: int) -> None:
        corners = self._corners()
        self._store(corners - corners.new_tensor([left, top]), (height, width))

    def pad(self, sides: Sides, fill: Fill, mode: str) -> None:
        if mode != "constant":
            raise ValueError(f"{mode} padding may repeat an object, so boxes need constant padding")
        left, top, right, bottom = sides
        self.crop(-top, -left, top + self.size[0] + bottom, left + self.size[1] + right)

    def flip(self, direction: str) -> None:
        corners, axis = self._corners().clone(), int(direction == "vertical")
        corners[..., axis] = self.size[1 - axis] - corners[..., axis].flip(1)
        self._store(corners, self.size, clamps=False)

    def resize(self, size: Size, interpolation: str, antialias: bool) -> None:
        ratios = [size[1] / self.size[1], size[0] / self.size[0]]
        scaled = self._values * torch.tensor(ratios, device=self._values.device)
        self._values, self._size = scaled.to(self._values.dtype), size

    def warp(self, warp: Warp, interpolation: str, fill: Fill) -> None:
        corners = self._corners()
        backward = np.reshape([*warp.coefficients, *((0, 0, 1) if warp.centred else (1,))], (3, 3))
        forward = corners.new_tensor(np.linalg.inv(backward))
        x, y = corners[:, [0, 1, 1, 0], 0], corners[:, [0, 0, 1, 1], 1]
        points = torch.stack([x, y, torch.ones_like(x)], -1) @ forward.T
        points = points[..., :2] / points[..., 2:]
        self._store(torch.stack([points.amin(1), points.amax(1)], 1), warp.size)

    def to_dtype(self, dtype: torch.dtype, scale: bool) -> None:
        self._values = self._values.to(dtype)

    def result(self) -> Any:
        values = self._values.reshape(self._like.shape)
        return tv_tensors.wrap(values, like=self._like, canvas_size=self.size)
