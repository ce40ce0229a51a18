"""What min_max_loc is timed beside. Pillow's `getextrema` gives no places."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw


def torch_eager(x: Tensor, layout: str | None) -> tuple[Tensor, Tensor]:
    import torch

    images = as_nchw(x, layout)
    planes, width = images.flatten(2), images.shape[3]
    planes = planes.int() if x.dtype == torch.uint16 else planes  # torch cannot compare it
    (low, first), (high, second) = planes.min(2), planes.max(2)
    places = [first // width, first % width, second // width, second % width]
    return torch.stack([low, high], 2), torch.stack(places, 2)


def opencv(x: np.ndarray, layout: str | None) -> Call:
    import cv2

    images = arrays(x, layout)

    def call() -> tuple[list[tuple[float, ...]], list[tuple[int, ...]]]:
        planes = images if images[0].shape[2] == 1 else (p for i in images for p in cv2.split(i))
        found = [cv2.minMaxLoc(plane) for plane in planes]
        return [each[:2] for each in found], [(*a[::-1], *b[::-1]) for _, _, a, b in found]

    return call
