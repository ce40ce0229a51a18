"""What `transform` is timed against."""

import itertools
from collections.abc import Sequence

import numpy as np

from opwright.bench.images import Call, Tensor, on_each, pillow_images, with_fills


def pillow(
    x: np.ndarray,
    coefficients: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    fill: Sequence[float],
    window: Sequence[int],
    alpha: bool | None,
    layout: str | None,
) -> Call:
    """`Image.transform`, which torchvision calls for a Pillow image."""
    from PIL import Image

    levels = itertools.cycle(round(min(max(level, 0), 255)) for level in fill)
    images = pillow_images(x, layout, bool(alpha))
    colours = [tuple(itertools.islice(levels, len(image.getbands()))) for image in images]
    method = Image.Transform["PERSPECTIVE" if coefficients[6:] else "AFFINE"]
    how = ((size[1], size[0]), method, coefficients, Image.Resampling[interpolation.upper()])

    def transformed(image: Image.Image, colour: tuple[int, ...]) -> Image.Image:
        whole = image.transform(*how, fillcolor=colour if any(colour) else None)
        if not window:
            return whole
        top, left, height, width = window
        return whole.crop((left, top, left + width, top + height))

    return lambda: list(map(transformed, images, colours))


def opencv(
    x: np.ndarray,
    coefficients: Sequence[float],
    size: Sequence[int],
    interpolation: str,
    fill: Sequence[float],
    window: Sequence[int],
    alpha: bool | None,
    layout: str | None,
) -> Call | None:
    """The same geometry by `cv2.warpAffine` or `cv2.warpPerspective`, with OpenCV's own pixels."""
    if alpha:
        return None
    import cv2

    # OpenCV's pixels have their centres at whole numbers.
    top, left, height, width = window or (0, 0, *size)
    to_source = np.reshape([*coefficients[:6], *(coefficients[6:] or (0, 0)), 1], (3, 3))
    to_centres = np.array([[1, 0, left + 0.5], [0, 1, top + 0.5], [0, 0, 1]])
    matrix = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ to_source @ to_centres
    warp, rows = (cv2.warpPerspective, matrix) if coefficients[6:] else (cv2.warpAffine, matrix[:2])
    flags = ("nearest", "bilinear", "bicubic").index(interpolation) | cv2.WARP_INVERSE_MAP
    return on_each(
        lambda each: warp(
            each[0], rows, (width, height), None, flags, cv2.BORDER_CONSTANT, each[1]
        ),
        with_fills(x, layout, fill),
    )


def torch_eager(x: Tensor) -> Tensor:
    raise NotImplementedError("torch's grid_sample takes only floats, and has other pixels")
