"""Operators that are a line or two of others, where torch has no decomposition that suits."""

import math
from typing import Any

import torch
from torch import Tensor

from opwright.frontend.lowerings.registry import decomposition

decomposition("_is_all_true")(torch.all)
decomposition("_is_any_true")(torch.any)
decomposition("_stack")(torch.stack)
decomposition("_int_mm")(lambda a, b: a.int() @ b.int())
decomposition("_neg_view_copy")(torch.neg)
decomposition("_add_relu")(lambda a, b, alpha=1: torch.add(a, b, alpha=alpha).relu())


@decomposition("_aminmax")
def _aminmax(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    return tuple(torch.aminmax(x, dim=dim, keepdim=keepdim))


@decomposition("addbmm")
def _addbmm(bias: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    depth = a.shape[0] * a.shape[2]
    rows, columns = a.transpose(0, 1).reshape(a.shape[1], depth), b.reshape(depth, b.shape[2])
    return torch.addmm(bias, rows, columns, **factors)


@decomposition("put")
def _put(x: Tensor, indices: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    if indices.numel() != values.numel() or indices.dtype != torch.int64:
        raise NotImplementedError("it needs one int64 index for each value")
    flat = x.reshape(-1).index_put((indices.reshape(-1),), values.reshape(-1), accumulate)
    return flat.reshape(x.shape)


@decomposition("masked_scatter_backward")
def _masked_scatter_backward(grad: Tensor, mask: Tensor, sizes: list[int]) -> Tensor:
    grad, mask = (x.reshape(-1) for x in torch.broadcast_tensors(grad, mask))
    count = math.prod(sizes)
    # The last place takes what the mask leaves out.
    places = torch.where(mask, mask.cumsum(0) - 1, count)
    return grad.new_zeros(count + 1).index_put((places,), grad)[:count].reshape(sizes)


@decomposition("_masked_softmax")
def _masked_softmax(x: Tensor, mask: Tensor, dim: int | None = None, kind: Any = None) -> Tensor:
    if mask.shape != x.shape:
        mask = mask[:, None, None] if kind == 1 else mask
    return x.masked_fill(mask, -math.inf).softmax(-1 if dim is None else dim)
