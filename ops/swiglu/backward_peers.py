"""What swiglu_backward is timed beside."""

import torch


def torch_eager(
    grad: torch.Tensor, gate: torch.Tensor, up: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.ops.aten.silu_backward(grad * up, gate), grad * torch.nn.functional.silu(gate)
