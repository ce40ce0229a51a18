"""Grouped matrix products, in which a mixture of experts gives each expert its run of tokens."""

from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.products import product
from opwright.frontend.lowerings.registry import LOWERINGS, Result, lowering


def _edges(ends: Buffer, length: Ix) -> Buffer:
    """0, and then where each group ends."""

    def edge(k: Ix) -> Expr:
        return ex.guard(ex.less(0, k), ex.cast(ends[k - 1], "int64"), 0)

    def checked(i: Shape) -> Expr:
        here = edge(i[0])
        fits = (here >= edge(i[0] - 1)) & (here <= length)
        message = "offs[{}] is {}; the ends of the groups must rise from 0 to at most {}"
        return ex.check(fits, here, message, i[0] - 1, here, length)

    return build.contiguous(build.require([ends.shape[0] + 1], "int64", checked))


def _grouped(result: Result, a: Buffer, b: Buffer, ends: Buffer) -> Buffer:
    """The groups share out the rows of `a`, the columns of `b`, or if both are 2-d, the depth.

    Rows or columns after the last group are zeros.
    """
    if not (ex.is_real(a.dtype) and a.dtype == b.dtype == result.dtype):
        raise NotImplementedError("its operands are integers, or differ in dtype")
    sides = {(2, 3): ("m", a.shape[-2]), (3, 2): ("n", b.shape[-1]), (2, 2): ("k", a.shape[-1])}
    split, length = sides[a.ndim, b.ndim]
    edges = _edges(ends, length)
    if a.numel == 0 or b.numel == 0:
        return result.of(lambda _: 0)
    y = build.fresh(result.shape, result.dtype)
    inputs = {"a": build.in_memory(a), "b": build.in_memory(b), "edges": edges}
    build.call("calls/grouped_gemm", inputs, {"y": y}, split=split)
    if split == "k":
        return y
    last = edges[ends.shape[0]]
    return result.of(lambda i: ex.guard(last > i["mn".index(split)], y[i], 0))


@lowering("_grouped_mm")
def _grouped_mm(
    result: Result, a: Buffer, b: Buffer, ends: Buffer | None, bias: Buffer | None, _: Any
) -> Buffer:
    if bias:
        raise NotImplementedError("it has a bias")
    return _grouped(result, a, b, ends) if ends else product(a, b)


def _gradients(
    results: list[Result], x: Buffer, weights: Buffer, ends: Buffer, grad: Buffer
) -> list[Buffer]:
    return [
        _grouped(results[0], grad, build.permuted(weights, (0, 2, 1)), ends),
        _grouped(results[1], build.permuted(x, (1, 0)), grad, ends),
    ]


# torch traces _grouped_mm for bfloat16 alone, so transformers has operators for the other dtypes.
LOWERINGS["transformers.grouped_mm_fallback"] = _grouped
LOWERINGS["transformers.grouped_mm_fallback_backward"] = _gradients
