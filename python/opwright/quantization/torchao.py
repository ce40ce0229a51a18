"""Reads torchao's quantised tensors as the arguments of quantized_linear."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from opwright.quantization.weights import BLOCK, dequantized, packed


class Parts(NamedTuple):
    """The weight is integers * scales + offsets, with one of each of those for a group."""

    integers: Tensor
    scales: Tensor
    offsets: Tensor | None
    input_scales: Tensor | None  # as AWQ and SmoothQuant leave them


def is_torchao(x: Any) -> bool:
    return isinstance(x, Tensor) and type(x).__module__.startswith("torchao.")


def _from_panels(data: Tensor, width: int, by_halves: bool) -> Tensor:
    """torch's CPU layout of 4 bits, as [N, K / 32, 16] in ours.

    Each `width` rows are transposed. A byte has two of them, which are neighbours; or in a whole
    panel that lies `by_halves`, half a panel apart.
    """
    n, pairs = data.shape

    def rows(part: Tensor, width: int, axis: int) -> Tensor:
        even, odd = part.reshape(-1, pairs, 2, width // 2).permute(2, 0, 3, 1)
        return torch.stack([even & 15 | odd << 4, even >> 4 | odd & 0xF0], axis).reshape(-1, pairs)

    whole = n - n % width
    parts = [rows(data[:whole], width, 1 if by_halves else 2)] if whole else []
    parts += [rows(data[whole:], n - whole, 2)] if whole < n else []
    return torch.cat(parts).reshape(n, -1, BLOCK // 2)


@functools.cache
def panel_layout() -> tuple[int, bool] | None:
    """torch chooses it by the processor, so a sample shows which it is. Call it before tracing."""
    sample = torch.randint(16, (80, BLOCK), generator=torch.Generator(), dtype=torch.int32)
    data = torch.ops.aten._convert_weight_to_int4pack_for_cpu(sample, 1)
    layouts = [(64, True), (32, True), (32, False), (64, False)]
    wanted = packed(sample).view(torch.uint8)
    return next((each for each in layouts if torch.equal(_from_panels(data, *each), wanted)), None)


def parts_of(weight: Any) -> Parts | None:
    """None for what the operator cannot compute."""
    if not is_torchao(weight) or weight.ndim != 2 or not hasattr(weight, "block_size"):
        return None
    kind, (n, k), group = type(weight).__name__, weight.shape, weight.block_size[-1]
    if group != k and (group % BLOCK or k % group):
        return None
    input_scales = getattr(weight, "act_pre_scale", None)
    if kind == "Int4OpaqueTensor" and weight.qzeros is None and (layout := panel_layout()):
        scales, offsets = weight.scale_and_zero.permute(2, 1, 0)
        if weight.qdata.shape == (n, k // 2):
            return Parts(_from_panels(weight.qdata, *layout), scales, offsets, input_scales)
    is_int8 = kind == "Int8Tensor" and weight.act_quant_scale is None
    if (is_int8 or kind == "IntxUnpackedToInt8Tensor") and weight.block_size[0] in (1, n):
        scales = weight.scale.reshape(-1, k // group).expand(n, -1)
        # torchao's own product ignores the zero point of an Int8Tensor's whole row.
        if weight.zero_point is None or (is_int8 and group == k):
            return Parts(weight.qdata, scales, None, input_scales)
        offsets = -scales.float() * weight.zero_point.reshape(-1, k // group)
        return Parts(weight.qdata, scales, offsets, input_scales)
    return None


def _linear(x: Tensor, parts: Parts, bias: Tensor | None) -> Tensor:
    if parts.input_scales is not None:
        x = (x * parts.input_scales).to(x.dtype)
    bias = None if bias is None else bias.to(x.dtype)
    y = torch.ops.opwright.quantized_linear(x, parts.integers, parts.scales, bias)
    if parts.offsets is None:
        return y
    sums = x.float().unflatten(-1, (parts.offsets.shape[1], -1)).sum(-1)
    return (y + functional.linear(sums, parts.offsets.float())).to(y.dtype)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """functional.linear, by integers where the weight is torchao's and no gradient is needed."""
    needs_gradient = torch.is_grad_enabled() and any(
        x is not None and x.requires_grad for x in (input, bias)
    )
    fits = input.dtype != torch.float64 and not needs_gradient
    parts = parts_of(weight) if fits else None
    return _linear(input, parts, bias) if parts else functional.linear(input, weight, bias)


def _stored(weight: Any) -> Parts | None:
    """Of a real tensor: without offsets that are all zero, and with 4 bits where those suffice."""
    if not (parts := parts_of(weight)):
        return None
    integers, scales, offsets, input_scales = parts
    if str(getattr(weight, "target_dtype", "")) == "torch.int4" and weight.shape[1] % BLOCK == 0:
        integers = packed(integers)
    offsets = offsets.contiguous() if offsets is not None and offsets.any() else None
    return Parts(integers.contiguous(), scales.contiguous(), offsets, input_scales)


def _forward(layer: Any, dtype: torch.dtype, input: Tensor) -> Tensor:
    parts = Parts(*(getattr(layer, name) for name in Parts._fields))
    if isinstance(layer, nn.Linear):
        return _linear(input, parts, layer.bias)
    k = layer.embedding_dim
    rows = dequantized(parts.integers[input], parts.scales[input], k)
    if parts.offsets is not None:
        rows = rows + parts.offsets[input].repeat_interleave(k // parts.offsets.shape[1], -1)
    return rows.to(dtype)


@contextlib.contextmanager
def as_plain_tensors(model: nn.Module) -> Iterator[None]:
    """For torch.export: within this, layers hold the parts of torchao's weights in their place."""
    found: dict[int, Parts | None] = {}  # tied weights stay tied
    with contextlib.ExitStack() as stack:
        for layer in model.modules():
            if type(layer) not in (nn.Linear, nn.Embedding) or not is_torchao(layer.weight):
                continue
            weight: Any = layer.weight
            if id(weight) not in found:
                with torch.no_grad():
                    found[id(weight)] = _stored(weight)
            if not (parts := found[id(weight)]):
                continue
            stack.callback(setattr, layer, "weight", weight)
            layer.register_parameter("weight", None)
            for name, part in zip(Parts._fields, parts, strict=True):
                layer.register_buffer(name, part)
                stack.callback(delattr, layer, name)
            vars(layer)["forward"] = functools.partial(_forward, layer, weight.dtype)
            stack.callback(delattr, layer, "forward")
        yield
