"""What `reformat` is timed against."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, is_planar, on_each, pillow_images


def opencv(x: np.ndarray, to: str, layout: str | None) -> Call | None:
    """`cv2.split` and `cv2.merge`, which write straight into one new array."""
    if is_planar(layout) == is_planar(to) or x.ndim == 2:
        return None
    import cv2

    if is_planar(to):
        images = arrays(x, layout)
        height, width, channels = images[0].shape

        def split() -> np.ndarray:
            result = np.empty((len(images), channels, height, width), x.dtype)
            for image, planes in zip(images, result, strict=True):
                cv2.split(image, list(planes))
            return result

        return split

    batch = [list(planes) for planes in np.ascontiguousarray(x).reshape(-1, *x.shape[-3:])]

    def merge() -> np.ndarray:
        result = np.empty((len(batch), *x.shape[-2:], x.shape[-3]), x.dtype)
        for planes, image in zip(batch, result, strict=True):
            cv2.merge(planes, image)
        return result

    return merge


def pillow(x: np.ndarray, to: str, layout: str | None) -> Call | None:
    """`Image.split`. Pillow has several channels in uint8 only."""
    if x.dtype != np.uint8 or is_planar(layout) or not is_planar(to):
        return None
    return on_each(lambda image: image.split(), pillow_images(x, layout))


def torch_eager(x: Tensor, to: str, layout: str | None) -> Tensor:
    import torch

    batch = as_nchw(x, layout)
    view = batch if is_planar(to) else batch.permute(0, 2, 3, 1)
    return (view if "N" in to else view[0]).clone(memory_format=torch.contiguous_format)
