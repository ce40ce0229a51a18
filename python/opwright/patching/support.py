"""When an operator can stand in for a model's own code."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from opwright._torch import compat
from opwright.registry import find

_OPERATORS = ("attention", "gated_delta_rule", "layer_norm", "matmul", "rms_norm", "rope", "swiglu")


def _kernels(name: str) -> set[tuple[str, torch.dtype]]:
    entry = find(name)
    on_cuda = entry.contract.cuda_dtypes if (entry.folder / "cuda.so").exists() else ()
    dtypes = {"cpu": entry.contract.dtypes, "cuda": on_cuda}
    return {(device, getattr(torch, dtype)) for device, own in dtypes.items() for dtype in own}


_KERNELS = {name: _kernels(name) for name in _OPERATORS}


def takes(operator: str, first: Tensor, *others: Tensor | None) -> bool:
    """Whether it has a kernel for these. If not, the model's own code runs."""
    if (first.device.type, first.dtype) not in _KERNELS[operator]:
        return False
    is_converted = torch.is_autocast_enabled(first.device.type)
    return all(x is None or is_converted or x.dtype == first.dtype for x in others)


def sample(*shape: int, seed: int) -> Tensor:
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(shape, generator=generator, dtype=torch.float32, device="cpu")


def agree(theirs: Callable[[], Any], ours: Callable[[], Any]) -> bool:
    """Names say too little: families compute different things under one. So both are tried."""
    with torch.no_grad(), torch.random.fork_rng([]), torch.autocast("cpu", enabled=False):
        try:
            wanted, found = compat.tree_leaves(theirs()), compat.tree_leaves(ours())
            return len(wanted) == len(found) and all(map(_is_close, found, wanted))
        except Exception:  # their code takes other arguments, and may say so in any way
            return False


def _is_close(found: Tensor, wanted: Tensor) -> bool:
    """Each row within rounding, whatever its scale."""
    if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
        return False
    return bool(((found - wanted).abs() <= 2e-5 * wanted.abs().amax(-1, keepdim=True)).all())
