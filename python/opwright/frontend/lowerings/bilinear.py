"""The product of three tensors that a bilinear layer and its gradients are."""

from collections.abc import Sequence
from typing import Any

from opwright.compiler import build
from opwright.compiler.ir import Buffer
from opwright.frontend.lowerings.indexing import broadcast_shape
from opwright.frontend.lowerings.reductions import reduced
from opwright.frontend.lowerings.registry import Result, lowering


def _expanded(x: Buffer, dims: Sequence[int]) -> Buffer:
    rank, sizes = x.ndim + len(dims), iter(x.shape)
    added = {d % rank for d in dims}
    return build.reshaped(x, [1 if d in added else next(sizes) for d in range(rank)])


def _summed_product(a: Buffer, b: Buffer, dims: Sequence[int]) -> Buffer:
    def term(i: Sequence[Any]) -> Any:
        return build.broadcast(a, i) * build.broadcast(b, i)

    return reduced("sum", broadcast_shape([a, b]), dims, a.dtype, term)


@lowering("_trilinear")
def _trilinear(result: Result, *args: Any) -> Buffer:
    """As in eager, what the third tensor lacks is summed first."""
    a, b, c = map(_expanded, args[:3], args[3:6])
    summed, lacking = (sorted({d % a.ndim for d in dims}) for dims in (args[6], args[5]))
    pair = _summed_product(a, b, [d for d in summed if d in lacking])
    whole = _summed_product(build.converted(pair, c.dtype), c, summed)
    return build.reshaped(whole, result.shape)
