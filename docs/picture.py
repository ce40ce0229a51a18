"""Draws images.png, in which each image operator is applied to one photograph.

`tools/bazel run //docs:picture` writes it.
"""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from opwright import ops

_SIDE, _GAP, _CAPTION, _COLUMNS = 176, 14, 38, 6
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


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


def panels() -> list[tuple[str, str, np.ndarray]]:
    """Each operator's name, its arguments and its result."""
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
