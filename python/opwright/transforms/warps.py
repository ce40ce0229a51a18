"""The coefficients of affine and perspective maps. Their order of operations decides ties."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

Size = tuple[int, int]  # height, width
Point = Sequence[float]  # x, y
Coefficients = tuple[float, ...]


class Warp(NamedTuple):
    """A map from the result's positions to the source's. A pixel's centre is at (0.5, 0.5)."""

    coefficients: Coefficients  # six or eight, as Pillow takes them
    size: Size  # of the result
    centred: Coefficients = ()  # an affine map again, between positions from the images' centres
    only_moves: bool = False  # whether each pixel lands on a pixel


def _undoing(center: Point, angle: float, shift: Point, scale: float, shear: Point) -> Coefficients:
    turn, across, down = map(math.radians, (angle, *shear))
    first = math.cos(turn - down) / math.cos(down), math.sin(turn - down) / math.cos(down)
    slant = math.tan(across)
    rows = (
        ((math.cos(turn) - first[1] * slant) / scale, (first[0] * slant + math.sin(turn)) / scale),
        (-first[1] / scale, first[0] / scale),
    )
    x, y = center[0] + shift[0], center[1] + shift[1]
    return tuple(
        value
        for (a, b), own in zip(rows, center, strict=True)
        for value in (a, b, own - a * x - b * y)
    )


def _from_centre(center: Point | None, size: Size) -> Point:
    return (0.0, 0.0) if center is None else (center[0] - size[1] / 2, center[1] - size[0] / 2)


def affine(
    size: Size, angle: float, shift: Point, scale: float, shear: Point, center: Point | None
) -> Warp:
    pivot = (size[1] / 2, size[0] / 2) if center is None else center
    return Warp(
        _undoing(pivot, angle, shift, scale, shear),
        size,
        _undoing(_from_centre(center, size), angle, shift, scale, shear),
    )


def _mapped(m: Coefficients, x: float, y: float) -> tuple[float, float]:
    return m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5]


def _moved(m: Coefficients, x: float, y: float) -> Coefficients:
    return m[0], m[1], x, m[3], m[4], y


def _expanded_as_pillow(m: Coefficients, size: Size) -> Size:
    corners = [_mapped(m, x, y) for x in (0, size[1]) for y in (0, size[0])]
    width, height = (math.ceil(max(v)) - math.floor(min(v)) for v in zip(*corners, strict=True))
    return height, width


def _expanded_as_torchvision(centred: Coefficients, size: Size) -> Size:
    """In float32, and cut to four decimals."""
    x, y = size[1] / 2, size[0] / 2
    corners = torch.tensor([[a, b, 1.0] for a in (-x, x) for b in (-y, y)])
    placed = corners @ torch.tensor(centred).view(2, 3).T + torch.tensor([x, y])
    low, high = ((placed * 1e4).trunc() * 1e-4).aminmax(dim=0)
    width, height = (high.ceil() - low.floor()).tolist()
    return int(height), int(width)


def rotation(size: Size, angle: float, expand: bool, center: Point | None, as_pillow: bool) -> Warp:
    """Anticlockwise. Pillow and torchvision's tensors disagree on the size that `expand` needs."""
    (height, width), angle = size, angle % 360
    cos, sin = (round(f(-math.radians(angle)), 15) for f in (math.cos, math.sin))
    x, y = (width / 2, height / 2) if center is None else center
    m: Coefficients = (cos, sin, 0.0, -sin, cos, 0.0)
    turned = _mapped(m, -x, -y)
    m = _moved(m, turned[0] + x, turned[1] + y)
    centred = _undoing(_from_centre(center, size), -angle, (0.0, 0.0), 1.0, (0.0, 0.0))
    is_upright = angle in (0, 180)
    only_moves = center is None and (
        is_upright or (angle in (90, 270) and (expand or height == width))
    )
    if only_moves:
        size = size if is_upright else (width, height)
    elif expand:
        size = (
            _expanded_as_pillow(m, size) if as_pillow else _expanded_as_torchvision(centred, size)
        )
    m = _moved(m, *_mapped(m, (width - size[1]) / 2, (height - size[0]) / 2))
    return Warp(m, size, centred, only_moves)


def perspective(size: Size, starts: Sequence[Point], ends: Sequence[Point]) -> Warp:
    """The map that takes each of four `starts` to its end."""
    if len(starts) != 4 or len(ends) != 4:
        raise ValueError(f"perspective has {len(starts)} and {len(ends)} corners; give 4 of each")
    equations = []
    for (u, v), (x, y) in zip(starts, ends, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    left, right = torch.tensor(equations).double(), torch.tensor(starts).double().flatten()
    return Warp(tuple(torch.linalg.lstsq(left, right, driver="gels")[0].float().tolist()), size)
