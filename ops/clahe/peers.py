"""What clahe is timed beside."""

from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, on_each


def torch_eager(x: Tensor) -> Tensor:
    raise NotImplementedError("torch has no adaptive equalisation")


def opencv(x: np.ndarray, clip_limit: float, grid: Sequence[int], layout: str | None) -> Call:
    import cv2

    apply = cv2.createCLAHE(clip_limit, tuple(reversed(grid))).apply

    def equalize(image: np.ndarray) -> np.ndarray:
        if image.shape[2] == 1:
            return apply(image)
        return cv2.merge([apply(plane) for plane in cv2.split(image)])

    return on_each(equalize, arrays(x, layout))
