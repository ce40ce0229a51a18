"""Turns a matrix into the integers and scales that quantized_linear takes, and back."""

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 32
_CHUNK = 1 << 18  # elements at a time, so that the search stays in a cache
# The integers at which a block's largest weight is tried. Beyond -8 it is clipped.
_PEAKS = (-8.0, -7.6, -7.2, -8.4, -8.8, 7.0)


def _scale_dtype(weight: Tensor, bits: int) -> torch.dtype:
    """float16, unless the scales would overflow it or lose their precision."""
    if weight.is_meta:
        return torch.float16
    largest = max(abs(float(end)) for end in weight.aminmax()) / 2 ** (bits - 1)
    return torch.float16 if largest == 0 or 2**-14 <= largest <= 2**15 else torch.float32


def _nearest(blocks: Tensor, scales: Tensor, low: int, high: int) -> Tensor:
    return (blocks / scales.where(scales != 0, 1)).round_().clamp_(low, high)


def _int4_scales(blocks: Tensor) -> Tensor:
    """Of several roundings, each with its least-squares scale, the one with the least error."""
    low, high = blocks.amin(-1, keepdim=True), blocks.amax(-1, keepdim=True)
    peak = high.where(high > -low, low)
    unit = blocks / peak.where(peak != 0, 1)
    best, best_gain = torch.zeros_like(peak), torch.zeros_like(peak)
    for place in _PEAKS:
        integers = (unit * place).round_().clamp_(-8, 7)
        along = (integers * unit).sum(-1, keepdim=True)
        scale = along / integers.square_().sum(-1, keepdim=True).clamp_(min=1)
        gain = along * scale  # what it takes off the sum of squared errors
        best, best_gain = scale.where(gain > best_gain, best), gain.maximum(best_gain)
    return best * peak


def packed(integers: Tensor) -> Tensor:
    """[N, K] from -8 to 7, as [N, K / 32, 16]."""
    pairs = integers.to(torch.int8).unflatten(-1, (-1, BLOCK // 2, 2))
    return pairs[..., 0] & 15 | pairs[..., 1] << 4


def _unpacked(pairs: Tensor) -> Tensor:
    """[..., 16] of int8, as [..., 32]."""
    return torch.stack([pairs << 4 >> 4, pairs >> 4], -1).flatten(-2)


def quantized(weight: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    """The integers and the scales of [N, K], with a scale for each 32 weights of a row."""
    n, k = weight.shape
    groups = -(-k // BLOCK)
    integers = weight.new_empty((n, k) if bits == 8 else (n, groups, BLOCK // 2), dtype=torch.int8)
    scales = weight.new_empty((n, groups), dtype=_scale_dtype(weight, bits))
    step = max(1, _CHUNK // k) if weight.is_cpu else max(1, 64 * _CHUNK // k)
    for start in () if weight.is_meta else range(0, n, step):
        rows = slice(start, start + step)
        blocks = functional.pad(weight[rows].float(), (0, -k % BLOCK)).reshape(-1, groups, BLOCK)
        found = blocks.abs().amax(-1, keepdim=True) / 127 if bits == 8 else _int4_scales(blocks)
        scales[rows] = found[..., 0]
        half = 2 ** (bits - 1)
        nearest = _nearest(blocks, scales[rows, :, None].float(), -half, half - 1).flatten(1)
        integers[rows] = nearest[:, :k] if bits == 8 else packed(nearest)
    return integers, scales


def dequantized(integers: Tensor, scales: Tensor, k: int) -> Tensor:
    """Any rows of the weight and the scales that quantized_linear takes, in float32."""
    is_packed = integers.ndim > scales.ndim
    if integers.dtype == torch.uint8:
        integers = (integers ^ (0x88 if is_packed else 0x80)).to(torch.int8)
    flat = (
        _unpacked(integers).flatten(-2) if is_packed else functional.pad(integers, (0, -k % BLOCK))
    )
    blocks = flat.unflatten(-1, (scales.shape[-1], -1))
    return (blocks * scales.float().unsqueeze(-1)).flatten(-2)[..., :k]
