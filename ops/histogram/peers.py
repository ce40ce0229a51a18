"""What histogram is timed beside."""

import numpy as np
import torch

from opwright.bench.images import Call, arrays, as_nchw, on_each, pillow_images


def torch_eager(x: torch.Tensor, layout: str | None) -> torch.Tensor:
    planes = as_nchw(x, layout).flatten(2)
    counts = torch.zeros(*planes.shape[:2], 256, dtype=torch.int64, device=x.device)
    return counts.scatter_add_(2, planes.long(), counts.new_ones(()).expand(planes.shape))


def opencv(x: np.ndarray, layout: str | None) -> Call:
    import cv2

    def count(image: np.ndarray) -> list[np.ndarray]:
        return [cv2.calcHist([image], [c], None, [256], [0, 256]) for c in range(image.shape[2])]

    return on_each(count, arrays(x, layout))


def pillow(x: np.ndarray, layout: str | None) -> Call:
    return on_each(lambda image: image.histogram(), pillow_images(x, layout))
