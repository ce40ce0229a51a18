"""The steps on a [C, H, W] tensor of any dtype, with the roundings that torchvision has there.

White is 1 in a floating type, and otherwise the type's largest value.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from opwright.transforms.targets.base import Sides
from opwright.transforms.targets.plan import Window, view
from opwright.transforms.warps import Size, Warp


def white(dtype: torch.dtype) -> int:
    return 1 if dtype.is_floating_point or dtype == torch.bool else torch.iinfo(dtype).max


def _floats(x: Tensor) -> Tensor:
    return x if x.is_floating_point() else x.float()


def _clipped(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.clamp(0, white(dtype)).to(dtype)


def _rounded(x: Tensor, dtype: torch.dtype) -> Tensor:
    if dtype.is_floating_point or dtype == torch.bool:
        return x.to(dtype)
    return x.round().clamp_(torch.iinfo(dtype).min, torch.iinfo(dtype).max).to(dtype)


def converted(x: Tensor, dtype: torch.dtype, scale: bool) -> Tensor:
    """With `scale`, white stays white."""
    if not scale or dtype == x.dtype or (x.is_floating_point() and dtype.is_floating_point):
        return x.to(dtype)
    if dtype.is_floating_point:
        return x.to(dtype) * (1 / white(x.dtype))
    if x.is_floating_point():
        if white(dtype) * torch.finfo(x.dtype).eps > 1 and x.itemsize >= 4:
            raise ValueError(f"{x.dtype} has too few digits to be scaled to {dtype}")
        return (x * (white(dtype) + 1 - 1e-3)).to(dtype)
    more = white(dtype).bit_length() - white(x.dtype).bit_length()
    return (x.long() << more if more > 0 else x.long() >> -more).to(dtype)


def divided(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.to(dtype) / 255


def rescaled(x: Tensor, factor: float) -> Tensor:
    return (x.double() * factor).float()


def normalised(x: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    return (x - x.new_tensor(mean).view(-1, 1, 1)).div_(x.new_tensor(std).view(-1, 1, 1))


def brightened(x: Tensor, factor: float) -> Tensor:
    return _clipped(x * float(factor), x.dtype)


def gamma_corrected(x: Tensor, gamma: float, gain: float) -> Tensor:
    power = (x if x.is_floating_point() else converted(x, torch.float32, True)) ** gamma
    return converted(power if gain == 1 else (power * gain).clamp(0, 1), x.dtype, True)


def inverted(x: Tensor) -> Tensor:
    return 1 - x if x.is_floating_point() else x ^ white(x.dtype)


def posterized(x: Tensor, bits: int) -> Tensor:
    if x.is_floating_point():
        return (x * 2**bits).floor().clamp(0, 2**bits - 1) / 2**bits
    return x & (white(x.dtype) - (white(x.dtype) >> bits))


def solarized(x: Tensor, threshold: float) -> Tensor:
    return torch.where(x >= threshold, inverted(x), x)


def _luma(x: Tensor) -> Tensor:
    """In a floating type, but of whole levels if `x` is."""
    if len(x) == 1:
        return _floats(x)
    luma = (x[:1] * 0.2989).add(x[1:2], alpha=0.587).add(x[2:], alpha=0.114)
    return luma if x.is_floating_point() else luma.floor_()


def grey(x: Tensor, channels: int) -> Tensor:
    return (x if len(x) == 1 else _luma(x).to(x.dtype)).repeat(channels, 1, 1)


def _blended(x: Tensor, other: Tensor, factor: float) -> Tensor:
    return _clipped((x * float(factor)).add_(other, alpha=1 - factor), x.dtype)


def saturated(x: Tensor, factor: float) -> Tensor:
    return _blended(x, _luma(x), factor)


def contrasted(x: Tensor, factor: float) -> Tensor:
    return _blended(x, _luma(x).mean(), factor)


def hue_shifted(x: Tensor, shift: float) -> Tensor:
    rgb = converted(x, torch.float32, True)
    (red, green, blue), top = rgb, rgb.amax(0)
    chroma = top - rgb.amin(0)
    # The hue in sixths of a turn, times the chroma.
    otherwise = torch.where(top == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = torch.where(top == red, green - blue, otherwise) / torch.where(chroma == 0, 1, chroma)
    # Each channel falls from the top to the bottom along a trapezium.
    sixths = (hue + (rgb.new_tensor([5, 3, 1]) + 6 * shift).view(3, 1, 1)).remainder(6)
    return converted(top - chroma * (2 - (sixths - 2).abs()).clamp(0, 1), x.dtype, True)


def autocontrasted(x: Tensor) -> Tensor:
    values = _floats(x)
    low, high = values.amin((1, 2), keepdim=True), values.amax((1, 2), keepdim=True)
    step = torch.where(low == high, 1, (high - low) * (1 / white(x.dtype)))
    return _clipped((values - torch.where(low == high, 0, low)) / step, x.dtype)


def _filtered(x: Tensor, kernel: Tensor) -> Tensor:
    return functional.conv2d(x, kernel.expand(len(x), 1, -1, -1), groups=len(x))


def sharpened(x: Tensor, factor: float) -> Tensor:
    if min(x.shape[1:]) < 3:
        return x
    values = _floats(x)
    smooth = _filtered(values, values.new_tensor([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13)
    change = (smooth if x.is_floating_point() else smooth.round()) - values[:, 1:-1, 1:-1]
    return _clipped(values.add(functional.pad(change, [1] * 4), alpha=1 - factor), x.dtype)


def blurred(x: Tensor, ksize: Size, sigma: tuple[float, float]) -> Tensor:
    down, across = ksize[0] // 2, ksize[1] // 2
    values = _floats(padded(x, (across, down, across, down), (), "reflect"))
    for reach, deviation, shape in zip((down, across), sigma, [(-1, 1), (1, -1)], strict=True):
        distances = torch.arange(-reach, reach + 1).to(values) / deviation
        values = _filtered(values, (-(distances**2) / 2).softmax(0).view(shape))
    return _rounded(values, x.dtype)


def erased(x: Tensor, window: Window, values: Tensor, inplace: bool) -> Tensor:
    result = x if inplace else x.clone()
    view(result, window).copy_(values)
    return result


def padded(x: Tensor, sides: Sides, fill: Sequence[float], mode: str) -> Tensor:
    (channels, height, width), (left, top, right, bottom) = x.shape, sides
    if mode == "constant":
        colour = torch.tensor(fill, dtype=torch.float64).to(x).view(channels, 1, 1)
        result = colour.repeat(1, top + height + bottom, left + width + right)
        view(result, (top, left, height, width)).copy_(x)
        return result
    for axis, ends in ((1, (top, bottom)), (2, (left, right))):
        places = np.pad(np.arange(x.shape[axis]), ends, mode)  # type: ignore[call-overload]
        x = x.index_select(axis, torch.from_numpy(places).to(x.device))
    return x


def resized(x: Tensor, size: Size, interpolation: str, antialias: bool) -> Tensor:
    if interpolation.startswith("nearest"):  # by index, so that no label is rounded
        for axis, length in enumerate(size, 1):
            ramp = torch.arange(x.shape[axis], dtype=torch.float32, device=x.device)
            places = functional.interpolate(ramp[None, None], length, mode=interpolation)
            x = x.index_select(axis, places.flatten().long())
        return x
    values = x if x.dtype == torch.float64 else x.float()
    result = functional.interpolate(values[None], size, mode=interpolation, antialias=antialias)
    return _rounded(result[0], x.dtype)


def _grid(x: Tensor, warp: Warp) -> Tensor:
    """Where each pixel of the result lies in `x`, from -1 to 1."""
    (height, width), halves = warp.size, x.new_tensor([x.shape[2] / 2, x.shape[1] / 2])
    rows, columns = (torch.arange(length, device=x.device).to(x) + 0.5 for length in warp.size)
    if warp.centred:
        rows, columns = rows - height / 2, columns - width / 2
    points = x.new_ones(height, width, 3)
    points[..., 0], points[..., 1] = columns, rows[:, None]
    points = points.view(1, -1, 3)
    if warp.centred:
        grid = points.bmm(x.new_tensor(warp.centred).view(1, 2, 3).mT / halves)
    else:
        matrix = x.new_tensor([*warp.coefficients, 1]).view(1, 3, 3)
        grid = points.bmm(matrix[:, :2].mT / halves) / points.bmm(matrix[:, [2, 2]].mT) - 1
    return grid.view(1, height, width, 2)


def warped(x: Tensor, warp: Warp, interpolation: str, fill: Sequence[float] | None) -> Tensor:
    values = x if x.dtype == torch.float64 else x.float()
    if fill is not None:  # a further channel measures how much of a pixel is inside
        values = torch.cat([values, values.new_ones(1, *x.shape[1:])])
    grid = _grid(values, warp)
    result = functional.grid_sample(values[None], grid, interpolation, align_corners=False)[0]
    if fill is not None:
        result, inside, colour = result[:-1], result[-1:], values.new_tensor(fill).view(-1, 1, 1)
        mixes = interpolation != "nearest"
        result = (result - colour) * inside + colour if mixes else result.where(inside > 0, colour)
    return _rounded(result, x.dtype)
