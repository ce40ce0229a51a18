"""What `flip` is timed against."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, is_planar, on_each, pillow_images


def opencv(x: np.ndarray, direction: str, layout: str | None) -> Call:
    import cv2

    images = arrays(x, layout)
    if direction == "horizontal":  # rows are independent, so a batch is one tall image
        images = [np.concatenate(images)]
    code = {"horizontal": 1, "vertical": 0, "both": -1}[direction]
    return on_each(lambda image: cv2.flip(image, code), images)


def pillow(x: np.ndarray, direction: str, layout: str | None) -> Call:
    from PIL import Image

    method = {
        "horizontal": Image.Transpose.FLIP_LEFT_RIGHT,
        "vertical": Image.Transpose.FLIP_TOP_BOTTOM,
        "both": Image.Transpose.ROTATE_180,
    }[direction]
    return on_each(lambda image: image.transpose(method), pillow_images(x, layout))


def torch_eager(x: Tensor, direction: str, layout: str | None) -> Tensor:
    import torch

    rows = -2 if is_planar(layout) or x.ndim == 2 else -3
    dims = {"horizontal": [rows + 1], "vertical": [rows], "both": [rows, rows + 1]}[direction]
    if x.dtype == torch.uint16:  # torch does not flip it, but the bits are all that moves
        return x.view(torch.int16).flip(dims).view(torch.uint16)
    return x.flip(dims)
