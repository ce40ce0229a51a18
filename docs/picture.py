"""Draws images.png, in which each image operator is applied to one photograph.

`tools/bazel run //docs:picture` writes it.
"""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from opwright import ops

_SIDE, _GAP, _CAPTION, _COLUMNS = 176, 14, 38, 7
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Panel = tuple[str, str, np.ndarray]  # an operator's name, its arguments and its result


def _shown(values: np.ndarray) -> np.ndarray:
    """Normalised values from -2 to 2, as bytes."""
    return np.clip(values * 64 + 128, 0, 255).astype(np.uint8)


def _as_areas(counts: np.ndarray) -> np.ndarray:
    heights = counts.T[np.linspace(0, 255, _SIDE).astype(int)] / np.percentile(counts, 99)
    return (np.linspace(1, 0, _SIDE)[:, None, None] < heights).astype(np.uint8) * 255


def _side_by_side(planes: np.ndarray) -> np.ndarray:
    """Three planes as grey images, two above and one below."""
    small = ops.resize(planes, (_SIDE // 2, _SIDE // 2), layout="CHW")
    return np.block([[small[0], small[1]], [small[2], np.full_like(small[0], 255)]])


def _pointwise(x: np.ndarray) -> list[Panel]:
    levels = np.arange(256, dtype=np.uint8)[None]
    sepia = np.array([[0.39, 0.77, 0.19], [0.35, 0.69, 0.17], [0.27, 0.53, 0.13]], np.float32)
    erased = x.copy()
    ops.erase_(erased, 110, 20, (40, 130), (255, 255, 0))
    return [
        ("lut", "a table that solarizes", ops.lut(x, np.minimum(levels, ~levels) * 2)),
        ("adjust_color", '"hue", 0.3', ops.adjust_color(x, "hue", 0.3)),
        ("color_matrix", "sepia", ops.color_matrix(x, sepia)),
        ("reorder_channels", "(2, 1, 0)", ops.reorder_channels(x, (2, 1, 0))),
        ("to_uint8", "2, -128", ops.to_uint8(x, 2, -128)),
        ("to_uint16", "400; the high byte", (ops.to_uint16(x, 400) >> 8).astype(np.uint8)),
        ("to_float32", "1 / 128, -1; -2 to 2 shown", _shown(ops.to_float32(x, 1 / 128, -1))),
        ("erase", "20, 56, (48, 48), 128", ops.erase(x, 20, 56, (48, 48), 128)),
        ("erase_", "yellow, in place", erased),
        ("gaussian_noise", "a sigma of 30", ops.gaussian_noise(x, np.array(0), 30)),
    ]


def _from_statistics(x: np.ndarray) -> list[Panel]:
    grey = ops.cvt_color(x, "rgb2gray")[..., 0]
    mask = ops.threshold(grey, method="otsu")
    labels, _ = ops.connected_components(mask)
    marked, (_, places) = x, ops.min_max_loc(ops.box_blur(grey, 15))
    for (row, column), colour in zip(
        places.reshape(2, 2), ((0, 255, 255), (255, 0, 0)), strict=True
    ):
        marked = ops.erase(marked, int(row) - 5, int(column) - 5, (11, 11), colour)
    colours = (labels[..., None] * (97, 59, 151) % 256).astype(np.uint8)
    return [
        ("adjust_tone", '"equalize"', ops.adjust_tone(x, "equalize")),
        ("clahe", "4, 4", ops.clahe(x, 4, 4)),
        ("threshold", 'method="otsu", of the grey', mask),
        ("connected_components", "of that, a colour for each", colours),
        ("min_max_loc", "of the blurred grey, marked", marked),
    ]


def _filtered(x: np.ndarray) -> list[Panel]:
    grey, emboss = ops.cvt_color(x, "rgb2gray")[..., 0], (-2, -1, 0, -1, 1, 1, 0, 1, 2)
    return [
        ("box_blur", "(1, 15)", ops.box_blur(x, (1, 15))),
        ("bilateral_filter", "11, 90, 5", ops.bilateral_filter(x, 11, 90, 5)),
        ("sharpness", "4", ops.sharpness(x, 4)),
        ("filter2d", "a kernel that embosses", ops.filter2d(x, emboss, 3)),
        ("laplacian", "delta=128", ops.laplacian(x, delta=128)),
        ("adaptive_threshold", "11, 8, of the grey", ops.adaptive_threshold(grey, 11, 8)),
    ]


def _warped(x: np.ndarray) -> list[Panel]:
    size, tilt = (_SIDE, _SIDE), [[1, 0.375, 0], [0, 1.375, 0], [0, 1 / 256, 1]]
    rows, columns = np.indices(size, np.float32)
    zigzag = abs(rows % 32 - 16) / 2
    return [
        ("warp_perspective", "tilted", ops.warp_perspective(x, tilt, size)),
        ("transform", "sheared", ops.transform(x, (1, 0.25, -22, 0, 1, 0), size, "bicubic")),
        ("remap", "a zigzag", ops.remap(x, columns + zigzag, rows)),
    ]


def panels() -> list[Panel]:
    x = ops.resize(data.astronaut(), (_SIDE, _SIDE), "lanczos")
    turn = [[0.75, 0.375, -10], [-0.375, 0.75, 56]]
    ramp = np.broadcast_to(np.linspace(255, 0, _SIDE).astype(np.uint8), (_SIDE, _SIDE))
    batch = ops.preprocess(x, 256, 160, _MEAN, _STD)
    return [
        ("x", "176 x 176", x),
        ("resize", "(96, 160)", ops.resize(x, (96, 160))),
        ("crop", "8, 32, (88, 96)", ops.crop(x, 8, 32, (88, 96))),
        ("pad", 'of the crop: 40, "reflect"', ops.pad(x[8:96, 32:128], 40, "reflect")),
        ("flip", '"horizontal"', ops.flip(x, "horizontal")),
        ("warp_affine", "turned and shrunk", ops.warp_affine(x, turn, (_SIDE, _SIDE))),
        ("cvt_color", '"rgb2gray"', ops.cvt_color(x, "rgb2gray")[..., 0]),
        ("cvt_color", '"rgb2hsv", shown as RGB', ops.cvt_color(x, "rgb2hsv")),
        ("reformat", '"CHW": the three planes', _side_by_side(ops.reformat(x, "CHW"))),
        ("normalize", "128, 32; -2 to 2 shown", _shown(ops.normalize(x, 128, 32))),
        ("gaussian_blur", "11, 2.5", ops.gaussian_blur(x, 11, 2.5)),
        ("median_blur", "7", ops.median_blur(x, 7)),
        ("morphology", '"dilate", 5', ops.morphology(x, "dilate", 5)),
        ("morphology", '"gradient", 3', ops.morphology(x, "gradient", 3)),
        ("composite", "with its mirror image", ops.composite(x, x[:, ::-1], ramp)),
        ("histogram", "a curve for each channel", _as_areas(ops.histogram(x))),
        ("preprocess", "256, 160, mean, std", _shown(batch[0].transpose(1, 2, 0))),
        *_pointwise(x),
        *_from_statistics(x),
        *_filtered(x),
        *_warped(x),
    ]


def draw() -> Image.Image:
    every = panels()
    width, height = _SIDE + _GAP, _SIDE + _CAPTION + _GAP
    rows = -(-len(every) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * width + _GAP, rows * height + _GAP), "white")
    pen = ImageDraw.Draw(sheet)
    for k, (name, arguments, pixels) in enumerate(every):
        left, top = _GAP + k % _COLUMNS * width, _GAP + k // _COLUMNS * height
        pen.text((left, top), name, "black", ImageFont.load_default(15))
        pen.text((left, top + 19), arguments, "#555555", ImageFont.load_default(13))
        sheet.paste(Image.fromarray(pixels), (left, top + _CAPTION))
    return sheet


if __name__ == "__main__":
    draw().save(Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], "docs/images.png"), optimize=True)
