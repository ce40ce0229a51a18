"""What lut is timed beside."""

import numpy as np

from opwright.bench.images import Call, Tensor, arrays, as_nchw, from_nchw, is_planar, pillow_images


def _tables(x: np.ndarray, table: np.ndarray, layout: str | None) -> np.ndarray:
    """[R, 256] for each image, where a plane counts as one."""
    if is_planar(layout):
        return np.broadcast_to(table, (*x.shape[:-2], 256)).reshape(-1, 1, 256)
    return table.reshape(-1, *table.shape[-2:])


def opencv(x: np.ndarray, table: np.ndarray, layout: str | None) -> Call:
    import cv2

    tables = [own.T[None].copy() for own in _tables(x, table, layout)]
    pairs = list(zip(arrays(x, layout), tables, strict=True))
    return lambda: [cv2.LUT(*pair) for pair in pairs]


def pillow(x: np.ndarray, table: np.ndarray, layout: str | None) -> Call | None:
    if table.dtype != np.uint8:
        return None
    pairs = [
        (image, np.resize(own, 256 * len(image.getbands())).tolist())
        for image, own in zip(pillow_images(x, layout), _tables(x, table, layout), strict=True)
    ]
    return lambda: [image.point(entries) for image, entries in pairs]


def torch_eager(x: Tensor, table: Tensor, layout: str | None) -> Tensor:
    batch = as_nchw(x, layout)
    found = table.expand(*batch.shape[:2], 256).gather(2, batch.flatten(2).long())
    return from_nchw(found.view(batch.shape), x, layout)
