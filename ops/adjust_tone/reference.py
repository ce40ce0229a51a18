"""The oracle of adjust_tone: Pillow and OpenCV."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from opwright.testing.images import row


def reference(x: np.ndarray, mode: str, factor: float) -> np.ndarray:
    import cv2
    from PIL import Image, ImageEnhance, ImageOps

    colours, alpha = x[..., :3], x[..., 3:]
    image = Image.fromarray(x[..., 0] if x.shape[2] == 1 else colours)
    if mode == "contrast":
        result = np.asarray(ImageEnhance.Contrast(image).enhance(factor))
    elif mode == "equalize_opencv":
        result = np.dstack([cv2.equalizeHist(np.asarray(band)) for band in image.split()])
    else:
        result = np.asarray(getattr(ImageOps, mode)(image))
    return np.dstack([result, alpha])


def samples() -> Iterator[dict[str, Any]]:
    """Random bytes already span the range evenly, and these do not."""
    rng = np.random.default_rng(0)
    x = row([90, 100, 110, 140])
    yield {"x": x, "mode": "contrast", "factor": 2.0, "expected": row([70, 90, 110, 170])}
    yield {"x": x, "mode": "autocontrast", "expected": row([0, 51, 102, 255])}
    yield {"x": x, "mode": "equalize_opencv", "expected": row([0, 85, 170, 255])}
    yield {"x": x, "mode": "equalize", "expected": x}  # too few pixels for a step

    # Means at and beside a half, and factors that float32 rounds.
    for levels in ([0, 1], [0, 0, 1], [254, 255], range(256)):
        for factor in (0.0, 0.1, 0.7, 1.3, 1e6):
            yield {"x": row(list(levels)), "mode": "contrast", "factor": factor}
    # A factor of 0 shows the grey of a pixel.
    pixels = rng.integers(0, 256, (200, 1, 1, 3), np.uint8)
    yield {"x": pixels, "mode": "contrast", "factor": 0.0}
    yield {"x": np.full((90, 200, 3), 255, np.uint8), "mode": "contrast", "factor": 0.5}
    ends = np.sort(rng.integers(0, 256, (2, 20, 1, 1, 3)), 0)
    yield {"x": np.arange(256)[:, None].clip(*ends).astype(np.uint8), "mode": "autocontrast"}

    for mode in ("contrast", "autocontrast", "equalize", "equalize_opencv"):
        given = {"mode": mode, "factor": 1.7}
        yield {"x": np.full((20, 20, 3), (0, 80, 255), np.uint8), **given}
        # The largest has several bands, which differ.
        for shape in [(17, 30, 1), (3, 23, 31, 3), (40, 50, 4), (301, 300, 3)]:
            skewed = rng.beta(rng.uniform(1, 9, shape[-1]), rng.uniform(1, 9, shape[-1]), shape)
            ramp = np.linspace(0, 60, shape[-3])[:, None, None]
            x = (20 + 150 * skewed + ramp).astype(np.uint8)
            yield {"x": x, **given}
            layout = "NCHW"[-x.ndim :]
            yield {"x": np.moveaxis(x, -1, -3).copy(), "layout": layout, **given}
