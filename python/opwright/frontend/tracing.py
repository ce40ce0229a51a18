"""Replaces those of torch's tracing rules that do not give eager's values.

torch would take `interpolate` and the margin losses apart before any backend sees them. Bytes would
then come out a level off, and a NaN or an infinity would reach other elements.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from opwright._torch import compat
from opwright._torch.compat import DispatchKey, OpOverload
from opwright.frontend.lowerings.registry import DECOMPOSITIONS
from opwright.frontend.nodes import aten

_RESIZES = (
    *(
        f"{kind}{rank}d"
        for kind in ("upsample_nearest", "_upsample_nearest_exact")
        for rank in (1, 2, 3)
    ),
    *("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d", "upsample_bicubic2d"),
    "_upsample_bicubic2d_aa",
)
_LOSSES = (aten.multi_margin_loss.default, aten.multilabel_margin_loss_forward.default)
_TAKEN_APART = (DispatchKey.Autograd, DispatchKey.CompositeImplicitAutograd)


def _by_size_or_factors(op: OpOverload, x: Tensor, size: Any, *rest: Any) -> Any:
    *corners, factors = rest
    size = compat.upsample_compute_output_size(x.shape, size, factors)
    return op(x, size, *corners, *factors or ())


def _blank_gradient(grad: Tensor, _: Any, shape: Sequence[int], *rest: Any) -> Tensor:
    """torch's own fake kernels take no dynamic sizes."""
    layout = compat.suggest_memory_format(grad)
    return torch.empty(shape, dtype=grad.dtype, device=grad.device, memory_format=layout)


def _use(op: OpOverload, kernels: dict[DispatchKey, Callable[..., Any]]) -> None:
    op.py_kernels.clear()
    op.py_kernels.update(kernels)
    compat.forget_dispatch(op)


@contextlib.contextmanager
def as_in_eager() -> Iterator[None]:
    """These kernels are Python's, which only tracing calls."""
    wanted: dict[OpOverload, dict[DispatchKey, Callable[..., Any]]] = {}
    for name in _RESIZES:
        packet, backward = getattr(aten, name), getattr(aten, f"{name}_backward").default
        op, by_size = packet.default, functools.partial(_by_size_or_factors, packet.default)
        wanted[op] = {key: f for key, f in op.py_kernels.items() if key not in _TAKEN_APART}
        wanted[packet.vec] = packet.vec.py_kernels | dict.fromkeys(_TAKEN_APART, by_size)
        wanted[backward] = {DispatchKey.Meta: _blank_gradient} | backward.py_kernels
    for op in _LOSSES:
        wanted[op] = op.py_kernels | {DispatchKey.Autograd: DECOMPOSITIONS[str(op.overloadpacket)]}
    with contextlib.ExitStack() as restore:
        for op, kernels in wanted.items():
            restore.callback(_use, op, dict(op.py_kernels))
            _use(op, kernels)
        yield
