"""What conv2d_backward is timed beside."""

import torch


def torch_eager(
    grad: torch.Tensor,
    x: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
    need_x: bool,
    need_weight: bool,
    need_bias: bool,
) -> tuple[torch.Tensor, ...]:
    """What autograd calls."""
    needs = [need_x, need_weight, need_bias and bias is not None]
    if x.ndim == 3:
        grad, x = grad[None], x[None]
    results = torch.ops.aten.convolution_backward(
        grad, x, weight, [len(weight)], stride, padding, dilation, False, [0, 0], groups, needs
    )
    return tuple(
        result if need else x.new_empty(0) for result, need in zip(results, needs, strict=True)
    )
