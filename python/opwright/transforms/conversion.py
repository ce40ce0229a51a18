"""The transforms that change an image's type or its scale."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opwright.transforms.base import Lambda, Transform
from opwright.transforms.sample import Sample, for_kind
from opwright.transforms.targets.base import kind_of
from opwright.transforms.targets.boxes import Boxes
from opwright.transforms.targets.tensor import TensorImage


def _scale_bytes(image: TensorImage) -> None:
    if image.dtype == torch.uint8:
        image.divide_by_255()
    elif image.dtype == torch.bool:
        image.to_dtype(torch.get_default_dtype(), False)


class ToImage(Transform):
    """From a Pillow image, an [H, W, C] array or a plain tensor. The values stay as they are."""

    def _act(self, sample: Sample, spread: bool) -> None:
        sample.convert(lambda image: None, arrays=True)
        for image in sample.some_images():
            if isinstance(image, TensorImage) and image.kind == "Tensor":
                image.retype("Image")


class PILToTensor(Transform):
    def _act(self, sample: Sample, spread: bool) -> None:
        sample.convert(lambda image: None, arrays=False)


class ToTensor(Transform):
    """From a Pillow image or an [H, W, C] array. uint8 is divided by 255."""

    def _act(self, sample: Sample, spread: bool) -> None:
        sample.convert(_scale_bytes, arrays=True)


def _plain(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if kind_of(tensor) == "Tensor" else tensor.as_subclass(torch.Tensor)


class ToPureTensor(Lambda):
    def __init__(self) -> None:
        super().__init__(_plain, torch.Tensor)


class ToDtype(Transform):
    """`dtype` is for the images, or a dict by type. With `scale`, an image's white stays white."""

    def __init__(
        self, dtype: torch.dtype | Mapping[Any, torch.dtype | None], scale: bool = False
    ) -> None:
        super().__init__()
        if not isinstance(dtype, (torch.dtype, Mapping)):
            raise ValueError(f"dtype is {dtype!r}; give a torch.dtype, or a dict of those by type")
        self.dtype, self.scale = dtype, scale

    def _act(self, sample: Sample, spread: bool) -> None:
        for target in sample.targets if isinstance(self.dtype, Mapping) else sample.images:
            if isinstance(target, (TensorImage, Boxes)) and (dtype := for_kind(self.dtype, target)):
                target.to_dtype(dtype, self.scale and target.kind != "Mask")


def _for_channels(values: Any) -> list[float]:
    return torch.as_tensor(values, dtype=torch.float64).flatten().tolist()


class Normalize(Transform):
    """(x - mean) / std, for each channel."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = _for_channels(mean), _for_channels(std), inplace
        if not all(self.std):
            raise ValueError(f"std is {self.std}, which would divide by zero")

    def _act(self, sample: Sample, spread: bool) -> None:
        for image in sample.some_images():
            if not isinstance(image, TensorImage):
                raise TypeError("Normalize needs a tensor. Put ToTensor() before it")
            image.normalize(tuple(self.mean), tuple(self.std), self.inplace)
