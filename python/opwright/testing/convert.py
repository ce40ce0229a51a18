"""Between the harness's arrays and torch tensors."""

from typing import Any

import numpy as np
import torch

from opwright.contract.dtypes import DTYPES
from opwright.testing.numerics import to_stored


def to_torch(values: Any, dtype: str) -> torch.Tensor:
    # In torch's own memory, which is aligned as its users' tensors are.
    tensor = torch.from_numpy(np.array(to_stored(values, dtype), order="C")).clone()
    return tensor if DTYPES[dtype].in_numpy else tensor.view(getattr(torch, dtype))


def from_torch(tensor: torch.Tensor) -> np.ndarray:
    tensor = tensor.detach().cpu()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
