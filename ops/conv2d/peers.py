"""What conv2d is timed beside."""

import torch


def torch_eager(
    x: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
) -> torch.Tensor:
    return torch.nn.functional.conv2d(x, weight, bias, stride, padding, dilation, groups)
