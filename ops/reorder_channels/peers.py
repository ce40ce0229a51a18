"""What reorder_channels is timed beside."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, as_nchw, from_nchw, is_planar, pillow_images


def _saturated(value: float, dtype: object) -> float:
    largest = {"uint8": 255, "uint16": 65535}.get(str(dtype).removeprefix("torch."))
    return min(max(round(value), 0), largest) if largest else value


def opencv(x: np.ndarray, sources: Sequence[int], value: float, layout: str | None) -> Call | None:
    """The fastest of its functions that can do it."""
    import cv2

    if is_planar(layout) or x.ndim == 2:
        return None
    tall = np.ascontiguousarray(x).reshape(-1, *x.shape[-2:])
    if (tuple(sources), value, x.itemsize, x.shape[-1]) == ((2, 1, 0, -1), 255, 1, 3):
        return lambda: cv2.cvtColor(tall, cv2.COLOR_RGB2BGRA)
    if -1 in sources and value:  # it fills with zeros only
        return None
    pairs = [number for c, source in enumerate(sources) for number in (source, c)]
    shape = (*tall.shape[:2], len(sources))
    return lambda: cv2.mixChannels([tall], [np.empty(shape, x.dtype)], pairs)


def pillow(x: np.ndarray, sources: Sequence[int], layout: str | None) -> Call | None:
    from PIL import Image

    if x.dtype != np.uint8 or is_planar(layout) or -1 in sources:
        return None
    images, mode = pillow_images(x, layout), {1: "L", 3: "RGB", 4: "RGBA"}[len(sources)]
    return lambda: [
        Image.merge(mode, [bands[c] for c in sources]) for bands in map(Image.Image.split, images)
    ]


def torch_eager(x: Tensor, sources: Sequence[int], value: float, layout: str | None) -> Tensor:
    import torch

    planes = as_nchw(x, layout).unbind(1)
    fill = planes[0].new_full((), _saturated(value, x.dtype)).expand_as(planes[0])
    chosen = [fill if c < 0 else planes[c] for c in sources]
    if is_planar(layout):
        return from_nchw(torch.stack(chosen, 1), x, layout)
    return torch.stack(chosen, -1)
