"""What topk_backward is timed beside."""

import torch


def torch_eager(
    grad_values: torch.Tensor, indices: torch.Tensor, length: int, dim: int
) -> torch.Tensor:
    shape = list(grad_values.shape or (1,))
    shape[dim] = length
    return grad_values.new_zeros(shape).scatter_(dim, indices, grad_values)


def bench_data(indices: torch.Tensor, length: int) -> dict[str, torch.Tensor]:
    count = indices.shape[-1]
    return {"indices": (torch.arange(count) * (length // count)).expand(indices.shape)}
