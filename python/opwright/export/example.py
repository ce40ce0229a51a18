"""Records the example inputs and eager's outputs, for `make check`."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.utils import _pytree as pytree

from opwright.backends.nodes import value_of
from opwright.export.capture import Captured
from opwright.export.dimensions import Dimensions
from opwright.export.errors import ExportError
from opwright.export.interface import Port
from opwright.export.stored import StoredFile
from opwright.export.trace import Traced, as_tensor

# By the coarsest type in the graph. For the half types it is 8 units in the last place.
_TOLERANCES = {
    torch.float64: 1e-10,
    torch.float32: 1e-4,
    torch.float16: 2**-7,
    torch.bfloat16: 2**-4,
}


@dataclass(frozen=True)
class Recorded:
    offset: int
    count: int
    tolerance: float
    typical: float


@dataclass(frozen=True)
class Example:
    file: StoredFile
    sizes: dict[str, int]
    inputs: list[int]  # their offsets
    outputs: list[Recorded]


def _typical(x: torch.Tensor) -> float:
    """An element near zero is as far off as the others. A median ignores a mask's huge values."""
    sizes = x.double().abs()
    sizes = sizes[sizes.isfinite() & (sizes > 0)]
    return sizes.median().item() if sizes.numel() else 0.0


def tolerance_of(traced: Traced) -> float:
    fakes = pytree.tree_leaves([value_of(node) for node in traced.module.graph.nodes])
    return max(_TOLERANCES.get(getattr(x, "dtype", torch.bool), 0) for x in fakes)


def record(
    captured: Captured,
    traced: Traced,
    dimensions: Dimensions,
    inputs: Sequence[Port],
    outputs: Sequence[Port],
) -> Example:
    file = StoredFile("example")
    offsets = [file.add(traced.arguments[port.node].value) for port in inputs]
    tolerance = tolerance_of(traced)
    results, recorded = captured.run_eagerly(), []
    for position, port in zip(traced.outputs, outputs, strict=True):
        x, fake = as_tensor(results[position]), value_of(port.node)
        shape = [dimensions.value(size, {}) for size in fake.shape]
        if x is None or (x.dtype, list(x.shape)) != (fake.dtype, shape):
            found = "no tensor" if x is None else f"{x.dtype} {list(x.shape)}"
            raise ExportError(
                f"the output {port.name} is {found} in eager, and {fake.dtype} {shape} when traced"
            )
        allowed = tolerance if port.dtype.floating else 0
        recorded.append(Recorded(file.add(x), x.numel(), allowed, _typical(x)))
    return Example(file, {d.name: d.example for d in dimensions}, offsets, recorded)
