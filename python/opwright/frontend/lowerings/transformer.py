"""The fused operators of nn.MultiheadAttention and nn.TransformerEncoderLayer in inference."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as nn

from opwright.frontend.lowerings.registry import decomposition

_BY_KEY = 1  # torch's number for a mask of [batch, keys]


def _hidden(mask: Tensor, kind: int | None) -> Tensor:
    """As in eager, any number but 0 hides a key."""
    return (mask[:, None, None] if mask.ndim == 2 and kind == _BY_KEY else mask).bool()


def _attended(q: Tensor, k: Tensor, v: Tensor, hidden: Tensor | None) -> Tensor:
    attention = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    if hidden is None:
        return attention(q, k, v)[0]
    mask = q.new_zeros(hidden.shape).masked_fill(hidden, -math.inf)
    # A softmax of no key is NaN, where that kernel gives zeros.
    return attention(q, k, v, attn_mask=mask)[0].masked_fill(hidden.all(-1, True), math.nan)


@decomposition("_native_multi_head_attention")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    averages: bool = True,
    mask_kind: int | None = None,
) -> tuple[Tensor, Tensor]:
    if query.numel() == 0:
        return query.clone(), query.new_empty(0)
    if query is key is value:
        parts = list(nn.linear(query, in_weight, in_bias).chunk(3, -1))
    else:
        parts = list(map(nn.linear, (query, key, value), in_weight.chunk(3), in_bias.chunk(3)))
    q, k, v = (part.unflatten(-1, (heads, width // heads)).transpose(1, 2) for part in parts)
    hidden = None if mask is None else _hidden(mask, mask_kind)
    if need_weights:
        scores = (q * (width // heads) ** -0.5) @ k.mT
        weights = (scores if hidden is None else scores.masked_fill(hidden, -math.inf)).softmax(-1)
        mixed, weights = weights @ v, weights.mean(1) if averages else weights
    else:
        mixed, weights = _attended(q, k, v, hidden), query.new_empty(0)
    return nn.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias), weights


@decomposition("_transformer_encoder_layer_fwd")
def encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    projections, (is_gelu, norms_first, eps) = rest[:4], rest[4:7]
    norms, linears = (rest[7:9], rest[9:11]), (rest[11:13], rest[13:15])
    mask, mask_kind = (*rest[15:], None, None)[:2]

    def attend(y: Tensor) -> Tensor:
        settings: Any = (*projections, mask, False, False, mask_kind)
        return _attention(y, y, y, width, heads, *settings)[0]

    def feed(y: Tensor) -> Tensor:
        inner = nn.linear(y, *linears[0])
        return nn.linear(nn.gelu(inner) if is_gelu else inner.relu(), *linears[1])

    for block, (gain, bias) in zip((attend, feed), norms, strict=True):
        change = block(nn.layer_norm(x, [width], gain, bias, eps) if norms_first else x)
        # Eager adds in place, so under autocast the sum has the half type.
        x = (change + x).to(change.dtype)
        x = x if norms_first else nn.layer_norm(x, [width], gain, bias, eps)
    return x
