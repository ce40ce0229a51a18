"""What preprocess is timed beside."""

import torch


def torch_eager(x: torch.Tensor) -> torch.Tensor:
    """It is timed as it is, and under torch.compile."""
    raise NotImplementedError("TODO(mkop): the fastest way to do this in torch")
