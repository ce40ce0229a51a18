"""Records the example inputs, eager's outputs, and those of a float64 run, for `make check`."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from opwright._torch.compat import tree_leaves
from opwright.export.capture import Captured
from opwright.export.dimensions import Dimensions
from opwright.export.errors import ExportError
from opwright.export.exact import Float64, is_quantized
from opwright.export.interface import Port
from opwright.export.stored import StoredFile
from opwright.export.trace import Traced, as_tensor, laid_out
from opwright.frontend.nodes import value_of
from opwright.frontend.outer import as_pairs

# By the coarsest type in the graph. For the half types it is 8 units in the last place.
_TOLERANCES = {
    torch.float64: 1e-10,
    torch.float32: 1e-4,
    torch.float16: 2**-7,
    torch.bfloat16: 2**-4,
}
_SAME_ROUNDING = 4  # how much less accurate eager's fused paths may be than the graph's operators


@dataclass(frozen=True)
class Recorded:
    port: Port
    offset: int
    count: int
    tolerance: float
    typical: float
    exact: int | None  # the offset of a float64 run's elements


@dataclass(frozen=True)
class Example:
    file: StoredFile
    inputs: list[int]  # their offsets
    outputs: list[Recorded]  # and then what is changed in place

    def index(self, port: Port) -> int | None:
        return next((k for k, output in enumerate(self.outputs) if output.port is port), None)


def _typical(x: torch.Tensor) -> float:
    """An element near zero is as far off as the others. A median ignores a mask's huge values."""
    sizes = x.double().abs()
    sizes = sizes[sizes.isfinite() & (sizes > 0)]
    return sizes.median().item() if sizes.numel() else 0.0


def tolerance_of(traced: Traced) -> float:
    fakes = tree_leaves([value_of(node) for node in traced.module.graph.nodes])
    dtypes = [getattr(x, "dtype", torch.bool) for x in fakes]
    # It rounds its input to 8 bits, which is as many as bfloat16 has.
    dtypes += [torch.bfloat16] * any(map(is_quantized, traced.module.graph.nodes))
    return max(_TOLERANCES.get(dtype.to_real(), 0) for dtype in dtypes)


def _runs(traced: Traced, dimensions: Dimensions) -> list[tuple[torch.Tensor, torch.Tensor]] | None:
    """Each output of the traced graph: as it is, and in float64."""
    if tolerance_of(traced) <= _TOLERANCES[torch.float64]:
        return None
    values = [laid_out(a.value, value_of(n), dimensions.value) for n, a in traced.arguments.items()]
    try:
        with torch.no_grad():
            plain, wide = traced.module(*values), Float64(traced.module).run(*values)
    except (IndexError, RuntimeError):  # other rounding gave another index, or a singular matrix
        return None
    return list(zip(map(as_pairs, plain), map(as_pairs, wide), strict=True))


def _is_only_rounded(eager: torch.Tensor, plain: torch.Tensor, wide: torch.Tensor) -> bool:
    """Otherwise the graph is not what eager runs, and its float64 run must excuse nothing."""
    if not eager.is_floating_point():
        return torch.equal(eager, plain)
    errors = [(x.double() - wide).abs().nan_to_num(0, 0).sum() for x in (eager, plain)]
    return bool(errors[0] <= _SAME_ROUNDING * errors[1])


def record(
    captured: Captured,
    traced: Traced,
    dimensions: Dimensions,
    inputs: Sequence[Port],
    outputs: Sequence[Port],
    changed: Sequence[Port],
) -> Example:
    """Of all that the model changes in place, the new values of `changed` are recorded."""
    file = StoredFile("example")
    offsets = [file.add(traced.arguments[port.node].value) for port in inputs]
    tolerance = tolerance_of(traced)
    results, recorded = captured.run_eagerly(traced.changed), []
    runs = _runs(traced, dimensions)
    # Where each is among the graph's results, and among eager's.
    places = list(enumerate(traced.outputs, len(traced.changes)))
    changes = [list(traced.changes).index(port.node) for port in changed]
    places += [(k, k - len(traced.changes)) for k in changes]
    for (k, position), port in zip(places, [*outputs, *changed], strict=True):
        x, fake = as_tensor(results[position]), as_pairs(value_of(port.node))
        shape = [dimensions.value(size) for size in fake.shape]
        if x is None or (x.dtype, list(x.shape)) != (fake.dtype, shape):
            found = "no tensor" if x is None else f"{x.dtype} {list(x.shape)}"
            raise ExportError(
                f"the output {port.name} is {found} in eager, and {fake.dtype} {shape} when traced"
            )
        allowed = tolerance if port.dtype.floating else 0
        offset = file.add(x)
        exact = file.add(runs[k][1].double()) if runs and _is_only_rounded(x, *runs[k]) else None
        recorded.append(Recorded(port, offset, x.numel(), allowed, _typical(x), exact))
    return Example(file, offsets, recorded)
