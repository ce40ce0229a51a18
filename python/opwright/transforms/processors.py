"""The pipeline of a transformers image processor."""

import copy
import math
from typing import Any

import numpy as np
import PIL.Image

from opwright.transforms import arguments
from opwright.transforms.base import Compose, Transform
from opwright.transforms.conversion import Normalize, PILToTensor
from opwright.transforms.geometry import Resize
from opwright.transforms.sample import Sample
from opwright.transforms.targets.tensor import TensorImage
from opwright.transforms.warps import Size

_FOLLOWED = {
    *("do_convert_rgb", "do_resize", "size", "default_to_square", "resample", "crop_pct"),
    *("do_center_crop", "crop_size", "do_rescale", "rescale_factor"),
    *("do_normalize", "image_mean", "image_std"),
}
# These change no pixel of an image.
_IDLE = {
    *("image_processor_type", "feature_extractor_type", "processor_class", "auto_map"),
    *("data_format", "input_data_format", "device", "disable_grouping", "return_tensors"),
    *("do_reduce_labels", "reduce_labels", "image_seq_length", "pad_size"),
}
_NEUTRAL = {"ensure_multiple_of": 1}
_METHODS = ("resize", "center_crop", "rescale", "normalize", "preprocess", "_preprocess")
_PROBES = ((37, 52), (431, 289), (300, 643))
# With ConvNeXt's `crop_pct`, a size from this on is reached without a crop.
_UNCROPPED = 384


def _refusal(processor: Any, what: str) -> ValueError:
    return ValueError(f"from_processor cannot follow {what} of {type(processor).__name__}")


class _Read(Transform):
    """What is not plain RGB is read by the processor itself, with its conversion."""

    def __init__(self, processor: Any) -> None:
        super().__init__()
        self._processor = copy.copy(processor)

    def _read(self, image: Any) -> Any:
        is_pillow = isinstance(image, PIL.Image.Image)
        if is_pillow and image.mode == "RGB" and not image.has_transparency_data:
            return image
        converts = bool(getattr(self._processor, "do_convert_rgb", False))
        planes = self._processor.process_image(image, do_convert_rgb=converts)
        if self._processor.backend != "pil":
            return planes
        if planes.dtype != np.uint8:
            raise TypeError(f"the image is {planes.dtype}; this processor's pipeline takes uint8")
        return PIL.Image.fromarray(planes[0] if len(planes) == 1 else planes.transpose(1, 2, 0))

    def _act(self, sample: Sample, spread: bool) -> None:
        sample.call(self._read)


class _Bounded(Resize):
    """The sizes that transformers rounds in its own way."""

    def __init__(self, bounds: dict[str, int], interpolation: str) -> None:
        super().__init__(1, interpolation)
        self.size, self.bounds = None, bounds

    def _new_size(self, height: int, width: int) -> Size:
        from transformers import image_transforms, image_utils

        if "max_height" in self.bounds:
            return image_utils.get_image_size_for_max_height_width((height, width), **self.bounds)
        edges = self.bounds["shortest_edge"], self.bounds["longest_edge"]
        return image_transforms.get_size_with_aspect_ratio((height, width), *edges)


class _Crop(Transform):
    """The centre, at an offset that is rounded down; or, for tensors, towards zero."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size

    def _act(self, sample: Sample, spread: bool) -> None:
        for image in sample.some_images():
            whole = math.floor if image.kind == "Pillow" else math.trunc
            top, left = (whole((a - b) / 2) for a, b in zip(image.size, self.size, strict=True))
            image.crop(top, left, *self.size)


class _Rescale(Transform):
    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def _act(self, sample: Sample, spread: bool) -> None:
        for image in sample.images:
            if isinstance(image, TensorImage):
                image.rescale(self.factor)


def _given(size: Any) -> dict[str, int]:
    return {key: value for key, value in dict(size or {}).items() if value is not None}


def _resizing(processor: Any) -> list[Transform]:
    size, share = _given(processor.size), getattr(processor, "crop_pct", None)
    name = arguments.interpolation("bilinear" if processor.resample is None else processor.resample)
    if share and not type(processor).__name__.startswith("ConvNext"):
        raise _refusal(processor, f"crop_pct={share}")
    if share and size.keys() == {"shortest_edge"}:
        if (side := size["shortest_edge"]) >= _UNCROPPED:
            return [Resize((side, side), name)]
        return [Resize(int(side / share), name), _Crop((side, side))]
    if size.keys() == {"shortest_edge"}:
        return [Resize(size["shortest_edge"], name)]
    if size.keys() == {"height", "width"}:
        return [Resize((size["height"], size["width"]), name)]
    if size.keys() in ({"shortest_edge", "longest_edge"}, {"max_height", "max_width"}):
        return [_Bounded(size, name)]
    raise _refusal(processor, f"size={size}")


def _steps(processor: Any) -> list[Transform]:
    def does(what: str) -> bool:
        return bool(getattr(processor, f"do_{what}", False))

    steps = _resizing(processor) if does("resize") else []
    if does("center_crop"):
        crop = _given(processor.crop_size)
        if crop.keys() != {"height", "width"}:
            raise _refusal(processor, f"crop_size={crop}")
        steps.append(_Crop((crop["height"], crop["width"])))
    steps.insert(len(steps) if processor.backend == "pil" else 0, PILToTensor())
    if does("rescale") or does("normalize"):
        steps.append(_Rescale(processor.rescale_factor if does("rescale") else 1.0))
    if does("normalize"):
        steps.append(Normalize(processor.image_mean, processor.image_std))
    return [_Read(processor), *steps]


def _agrees(pipeline: Compose, processor: Any, size: Size) -> bool:
    rng = np.random.default_rng(0)
    image = PIL.Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8))
    theirs, ours = processor(image, return_tensors="pt"), pipeline(image)
    if set(theirs) != {"pixel_values"} or theirs["pixel_values"].shape != (1, *ours.shape):
        return False
    # torch resizes uint8 with coarser weights than Pillow, twice over.
    levels = 0.01 if processor.backend == "pil" else 2.01
    black, white = (
        pipeline(PIL.Image.new("RGB", (8, 8), name)).float() for name in ("black", "white")
    )
    allowed = levels * (white - black).abs().amax((1, 2), keepdim=True) / 255
    return bool(((theirs["pixel_values"][0].float() - ours).abs() <= allowed).all())


def from_processor(processor: Any) -> Compose:
    """A pipeline that gives an image's `pixel_values`, as [C, H, W].

    A ValueError names a setting that it cannot follow.
    """
    processor = getattr(processor, "image_processor", processor)
    if getattr(processor, "backend", None) not in ("pil", "torchvision"):
        raise TypeError(
            f"{type(processor).__name__} is no image processor of transformers 5.4 or later"
        )
    strange = [
        f"{key}={value!r}"
        for key, value in processor.to_dict().items()
        if value and key not in _FOLLOWED | _IDLE and _NEUTRAL.get(key) != value
    ]
    if strange:
        raise _refusal(processor, ", ".join(strange))
    pipeline = Compose(_steps(processor))
    # A class may give the usual settings another meaning.
    if not all(_agrees(pipeline, processor, size) for size in _PROBES):
        own = [name for name in _METHODS if name in vars(type(processor))]
        raise _refusal(processor, f"the custom {', '.join(own) or 'steps'}")
    return pipeline
