"""Operators that are replaced while AOTAutograd traces, since it matters what the graph saves."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from opwright.frontend import recurrence
from opwright.registry import entries

aten = torch.ops.aten


def _dropout(x: Tensor, p: float, train: bool | None) -> Any:
    """The draws of eager's dropout, apart from its arithmetic."""
    if x.device.type != "cpu":
        return NotImplemented
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    if p == 1:
        return x * 0, torch.zeros_like(x, dtype=torch.bool)
    # Eager draws in the order of memory, and this operator in that of the dimensions.
    blank, order = torch.empty_like(x, dtype=torch.bool), list(range(x.ndim))
    if not blank.is_contiguous():
        order.sort(key=lambda d: -blank.stride()[d])
    drawn = aten.bernoulli.p(blank.permute(order), 1 - p)
    mask = drawn.permute([order.index(d) for d in range(x.ndim)])
    return x * (mask.to(x.dtype) / (1 - p)), mask


def _attention_backward(
    grad: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    out: Tensor,
    logsumexp: Tensor,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Any:
    """Ours needs neither `out` nor `logsumexp`, so they are not computed or kept for it."""
    is_ours = attn_mask is None or attn_mask.dtype == q.dtype
    if dropout_p or not is_ours or "attention_backward" not in entries():
        return NotImplemented
    mask = None if attn_mask is None else attn_mask[(None,) * (4 - attn_mask.ndim)]
    return torch.ops.opwright.attention_backward(grad, q, k, v, is_causal, scale, mask)


def _copy_of(view: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *args: view(*args).clone(memory_format=torch.contiguous_format)


REWRITES: dict[Any, Callable[..., Any]] = {
    aten.native_dropout.default: _dropout,
    # torch can make any view, so as views these need no lowering.
    aten.as_strided_copy.default: _copy_of(aten.as_strided.default),
    aten.view_copy.dtype: _copy_of(aten.view.dtype),
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention_backward,
    aten.mkldnn_rnn_layer.default: recurrence.layer,
    aten.mkldnn_rnn_layer_backward.default: recurrence.layer_backward,
}
