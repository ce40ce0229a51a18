"""What add is timed beside."""

import torch


def torch_eager(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    if a.dtype in (torch.uint16, torch.uint32, torch.uint64):
        # torch cannot add these, but the signed sum has the same bits.
        signed = {2: torch.int16, 4: torch.int32, 8: torch.int64}[a.dtype.itemsize]
        return torch.add(a.view(signed), b.view(signed)).view(a.dtype)
    return torch.add(a, b)
