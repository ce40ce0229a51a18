"""From decoded images to a model's input: with `preprocess`, and with Pillow and NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from opwright import ops

# Pillow's nearest neighbour is not among them: `preprocess` follows OpenCV's.
_FILTERS = ("bilinear", "bicubic", "lanczos")
_WARPED_FROM = 384  # at this size and above, the processor does not keep the aspect ratio


@dataclass(frozen=True)
class Settings:
    """The arguments of `preprocess`."""

    resize: int | tuple[int, int]
    crop: int
    mean: Sequence[float]
    std: Sequence[float]
    interpolation: str

    @staticmethod
    def of(processor: Any) -> "Settings":
        """What a ConvNeXt image processor does. ResNets have that kind too."""
        name, side = Image.Resampling(processor.resample).name.lower(), processor.size.shortest_edge
        if name not in _FILTERS:
            raise ValueError(f"the processor's filter is {name}; supported: {', '.join(_FILTERS)}")
        if not (side and processor.do_resize and processor.do_rescale and processor.do_normalize):
            raise ValueError("the processor must resize to a shortest edge, rescale and normalise")
        if processor.rescale_factor != 1 / 255:
            raise ValueError(f"the processor rescales by {processor.rescale_factor}, not by 1/255")
        resize = int(side / processor.crop_pct) if side < _WARPED_FROM else (side, side)
        return Settings(resize, side, processor.image_mean, processor.image_std, name)


def with_opwright(images: Sequence[Image.Image | np.ndarray], s: Settings) -> np.ndarray:
    return ops.preprocess(list(images), s.resize, s.crop, s.mean, s.std, s.interpolation)


def with_pillow(images: Sequence[Image.Image], s: Settings) -> np.ndarray:
    """The processor's steps, without its conversions between them."""
    batch = np.empty((len(images), 3, s.crop, s.crop), np.float32)
    for image, planes in zip(images, batch, strict=True):
        if isinstance(s.resize, int):
            width, height = (int(s.resize * side / min(image.size)) for side in image.size)
        else:
            height, width = s.resize
        resized = image.resize((width, height), Image.Resampling[s.interpolation.upper()])
        left, top = (width - s.crop) // 2, (height - s.crop) // 2
        kept = resized.crop((left, top, left + s.crop, top + s.crop))
        planes[:] = np.asarray(kept).transpose(2, 0, 1)
        planes /= 255
        planes -= np.array(s.mean, np.float32).reshape(-1, 1, 1)
        planes /= np.array(s.std, np.float32).reshape(-1, 1, 1)
    return batch


def with_processor(images: Sequence[Image.Image], processor: Any) -> np.ndarray:
    """transformers' own pipeline, which resizes with Pillow."""
    return processor(list(images), return_tensors="np")["pixel_values"]
