"""Tensors that say what they are, as those of `torchvision.tv_tensors`, which work too.

Arithmetic on them gives plain tensors. A copy, or a move to a device, keeps the type.
"""

import enum
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import PIL.Image
import torch

__all__ = ["BoundingBoxFormat", "BoundingBoxes", "Image", "Mask", "TVTensor", "Video", "wrap"]


def wrap(tensor: torch.Tensor, *, like: torch.Tensor, **changes: Any) -> Any:
    """`tensor` with the type and the attributes of `like`."""
    if type(like) is torch.Tensor:
        return tensor
    result = tensor.as_subclass(type(like))
    vars(result).update(vars(like), **changes)
    return result


def _keeping_type(method: Callable[..., torch.Tensor]) -> Any:
    @functools.wraps(method)
    def wrapped(self: torch.Tensor, *arguments: Any, **options: Any) -> Any:
        return wrap(method(self, *arguments, **options), like=self)

    return wrapped


class TVTensor(torch.Tensor):
    __torch_function__ = torch.nn.Parameter.__torch_function__  # which returns plain tensors

    def __new__(
        cls,
        data: Any,
        *,
        dtype: torch.dtype | None = None,
        device: torch.device | str | int | None = None,
        requires_grad: bool | None = None,
    ) -> Any:
        if isinstance(data, PIL.Image.Image):
            data = np.atleast_3d(np.array(data)).transpose(2, 0, 1)
        tensor = torch.as_tensor(data, dtype=dtype, device=device)
        if requires_grad is not None:
            tensor.requires_grad_(requires_grad)
        return cls._shaped(tensor).as_subclass(cls)

    @staticmethod
    def _shaped(tensor: torch.Tensor) -> torch.Tensor:
        return tensor

    def __deepcopy__(self, memo: Any) -> Any:
        return self.detach().clone().requires_grad_(self.requires_grad)


for _name in ("clone", "contiguous", "cpu", "cuda", "detach", "pin_memory", "to"):
    setattr(TVTensor, _name, _keeping_type(getattr(torch.Tensor, _name)))


class Image(TVTensor):
    """[C, H, W], or a batch of those."""

    @staticmethod
    def _shaped(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.ndim < 2:
            raise ValueError(f"an Image has 2 dimensions or more, and this has {tensor.ndim}")
        return tensor[None] if tensor.ndim == 2 else tensor


class Video(TVTensor):
    """[T, C, H, W]. Its frames get the same draws."""


class Mask(TVTensor):
    """[..., H, W]. Its values are moved, and never mixed."""


class BoundingBoxFormat(enum.Enum):
    XYXY = "XYXY"
    XYWH = "XYWH"
    CXCYWH = "CXCYWH"


class BoundingBoxes(TVTensor):
    """[N, 4], on an image whose (height, width) is `canvas_size`."""

    format: BoundingBoxFormat
    canvas_size: tuple[int, int]
    clamping_mode: str | None

    def __new__(
        cls,
        data: Any,
        *,
        format: BoundingBoxFormat | str,
        canvas_size: tuple[int, int],
        clamping_mode: str | None = "soft",
        **options: Any,
    ) -> Any:
        boxes = super().__new__(cls, data, **options)
        boxes.format = BoundingBoxFormat(str(getattr(format, "name", format)).upper())
        boxes.canvas_size, boxes.clamping_mode = canvas_size, clamping_mode
        return boxes

    @staticmethod
    def _shaped(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.numel() and (tensor.ndim > 2 or tensor.shape[-1:] != (4,)):
            raise ValueError(f"boxes have the shape [N, 4], and these {list(tensor.shape)}")
        return tensor.reshape(-1, 4)
