"""Matrix products and attention."""

import math
from typing import Any

from opwright.compiler import build, layers
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.catalogue import call_operator
from opwright.frontend.lowerings.norms import exponentials
from opwright.frontend.lowerings.registry import LOWERINGS, Result, lowering, static


def product(a: Buffer, b: Buffer, bias: Buffer | None = None, dtype: str | None = None) -> Buffer:
    """Of two matrices, or of two stacks of as many. `dtype` may be float32 for half types."""
    if a.dtype != b.dtype or (bias and bias.dtype != a.dtype):
        raise NotImplementedError("its operands differ in dtype")
    shape, depth = (*a.shape[:-1], b.shape[-1]), a.shape[-1]
    if not ex.is_real(a.dtype) or depth in (0, 1):

        def element(i: Shape) -> Expr:
            total = ex.reduce("sum", [depth], lambda k: a[(*i[:-1], *k)] * b[(*i[:-2], *k, i[-1])])
            return total + build.broadcast(bias, i) if bias else total

        return build.compute(shape, dtype or a.dtype, element)
    if a.ndim == 2 and layers.can_pack(a, b):
        if bias is None or bias.shape == shape[1:]:
            return layers.linear(a, b, bias)
        plain = layers.linear(a, b, None)
        return build.compute(shape, a.dtype, lambda i: plain[i] + build.broadcast(bias, i))
    whole = bias and build.compute(shape, a.dtype, lambda i: build.broadcast(bias, i))
    inputs = {name: x and build.in_memory(x) for name, x in {"a": a, "b": b, "bias": whole}.items()}
    y = build.fresh(shape, dtype or a.dtype)
    build.call("calls/gemm", inputs, {"y": y})
    return y


lowering("mm.default")(lambda result, a, b: product(a, b))


@lowering("bmm.default")
def _bmm(result: Result, a: Buffer, b: Buffer) -> Buffer:
    # matmul expands a weight where it cannot view its other operand as one matrix.
    if layers.can_pack(a, b) and (b.shape[0] == 1 or result.size(result.given[1].stride(0)) == 0):
        rows = build.reshaped(a, (a.shape[0] * a.shape[1], a.shape[2]))
        weight = build.compute(b.shape[1:], b.dtype, lambda i: b[(0, *i)])
        return build.reshaped(product(rows, weight), result.shape)
    return product(a, b)


@lowering("addmm.default", "baddbmm.default")
def _addmm(result: Result, bias: Buffer, a: Buffer, b: Buffer, *, beta: Any, alpha: Any) -> Buffer:
    """With a `beta` of 0 the bias is not read, so its NaNs do not spread."""
    if static(beta) in (0, 1) and alpha == 1:
        return product(a, b, bias if beta else None)
    wide = ex.computed_in(a.dtype)
    plain = product(a, b, dtype=wide)
    scale, weight = ex.expression(alpha, wide), ex.expression(beta, wide)
    if beta == 0:
        return result.of(lambda i: plain[i] * scale)
    return result.of(lambda i: plain[i] * scale + ex.cast(build.broadcast(bias, i), wide) * weight)


@lowering("mv")
def _mv(result: Result, a: Buffer, x: Buffer) -> Buffer:
    return build.reshaped(product(a, build.reshaped(x, (x.numel, 1))), result.shape)


def _quantized_linear(
    result: Result, x: Buffer, weight: Buffer, scales: Buffer, bias: Buffer | None
) -> Buffer:
    rows = build.reshaped(x, (ix.product(x.shape[:-1]), x.shape[-1]))
    return build.reshaped(layers.quantized_linear(rows, weight, scales, bias), result.shape)


LOWERINGS["opwright.quantized_linear.default"] = _quantized_linear


def _log_of_sums(
    result: Result, q: Buffer, k: Buffer, causal: bool, mask: Any, scale: Any
) -> Buffer:
    """Nothing but a direct call asks for these."""
    factor = (
        1 / ex.apply("sqrt", ex.expression(q.shape[3], result.dtype)) if scale is None else scale
    )

    def score(i: Shape) -> Expr:
        head = i[1] // (q.shape[1] // k.shape[1])
        dot = ex.reduce("sum", q.shape[3:], lambda d: q[(*i[:3], *d)] * k[(i[0], head, i[3], *d)])
        value = dot * factor + build.broadcast(mask, i) if mask else dot * factor
        return ex.select(ex.less(i[2], i[3]), -math.inf, value) if causal else value

    scores = build.compute((*q.shape[:3], k.shape[2]), result.dtype, score)
    top, _, sums = exponentials(scores, [3])
    return result.of(lambda i: top[(*i, 0)] + ex.apply("log", sums[(*i, 0)]))


@lowering("_scaled_dot_product_flash_attention_for_cpu")
def _attention(
    results: list[Result],
    q: Buffer,
    k: Buffer,
    v: Buffer,
    dropout: float,
    causal: bool,
    *,
    attn_mask: Buffer | None,
    scale: Any,
) -> list[Buffer]:
    if (
        dropout
        or (attn_mask and attn_mask.dtype != q.dtype)
        or ix.hint(q.shape[0]) != ix.hint(k.shape[0])
    ):
        raise NotImplementedError("it has dropout, a mask of another dtype, or a broadcast batch")
    mask = attn_mask and build.reshaped(attn_mask, (1,) * (4 - attn_mask.ndim) + attn_mask.shape)
    mask = mask and build.in_rows(mask, repeats=True)
    # Heads lie inside positions, as the projection that follows wants them.
    out = build.fresh(results[0].shape, q.dtype, (0, 2, 1, 3))
    arguments = {"q": q, "k": k, "v": v, "causal": causal, "scale": scale, "mask": mask}
    call_operator("attention", arguments, [out])
    return [out, _log_of_sums(results[1], q, k, causal, mask, scale)]
