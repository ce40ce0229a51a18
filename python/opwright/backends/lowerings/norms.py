"""Softmax and the norms: reductions and maps that the compiler fuses by rows."""

import math
from collections.abc import Sequence
from typing import Any

from opwright.backends.lowerings.reductions import axes, fold, mean, reduced, variance
from opwright.backends.lowerings.registry import Result, lowering
from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, apply
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape


def _each(x: Buffer, formula: Any) -> Buffer:
    return build.compute(x.shape, x.dtype, lambda i: formula(x[i]))


def _exponentials(x: Buffer, dims: Sequence[int]) -> tuple[Buffer, Buffer, Buffer]:
    """Each row's maximum, e^(x - maximum), and each row's sum of that."""
    top = fold("max", x, dims)
    powers = build.compute(x.shape, top.dtype, lambda i: apply("exp", x[i] - top[i]))
    return top, powers, fold("sum", powers, dims)


@lowering("_softmax")
def _softmax(result: Result, x: Buffer, dim: int, half_to_float: bool) -> Buffer:
    _, powers, sums = _exponentials(x, axes(x, dim))
    scale = _each(sums, lambda total: 1 / total)
    return result.of(lambda i: powers[i] * scale[i])


@lowering("_safe_softmax")
def _safe_softmax(result: Result, x: Buffer, dim: int, dtype: Any) -> Buffer:
    """A row of only -inf gives zeros."""
    top, powers, sums = _exponentials(build.converted(x, result.dtype), axes(x, dim))
    scale = _each(sums, lambda total: 1 / total)
    return result.of(lambda i: ex.select(ex.eq(top[i], -math.inf), 0, powers[i] * scale[i]))


@lowering("_log_softmax")
def _log_softmax(result: Result, x: Buffer, dim: int, half_to_float: bool) -> Buffer:
    top, _, sums = _exponentials(x, axes(x, dim))
    logs = _each(sums, lambda total: apply("log", total))
    return result.of(lambda i: x[i] - top[i] - logs[i])


@lowering("_softmax_backward_data")
def _softmax_backward(result: Result, grad: Buffer, y: Buffer, dim: int, dtype: Any) -> Buffer:
    dots = reduced("sum", y.shape, axes(y, dim), y.dtype, lambda i: grad[i] * y[i])
    return result.of(lambda i: y[i] * (grad[i] - dots[i]))


@lowering("_log_softmax_backward_data")
def _log_softmax_backward(result: Result, grad: Buffer, y: Buffer, dim: int, dtype: Any) -> Buffer:
    sums = fold("sum", grad, axes(y, dim))
    return result.of(lambda i: grad[i] - apply("exp", y[i]) * sums[i])


def _moments(x: Buffer, dims: Sequence[int], eps: Any) -> tuple[Buffer, Buffer]:
    """The mean, and the reciprocal of the standard deviation."""
    centre = mean(x, dims)
    small = ex.expression(eps, centre.dtype)
    return centre, _each(variance(x, dims, centre), lambda v: 1 / apply("sqrt", v + small))


def _affine(x: Expr, weight: Buffer | None, bias: Buffer | None, at: Sequence[Ix]) -> Expr:
    x = x * ex.cast(weight[at], x.dtype) if weight else x
    return x + ex.cast(bias[at], x.dtype) if bias else x


@lowering("native_layer_norm")
def _layer_norm(
    results: list[Result],
    x: Buffer,
    shape: Shape,
    weight: Buffer | None,
    bias: Buffer | None,
    eps: Any,
) -> list[Buffer]:
    first = x.ndim - len(shape)
    centre, scale = _moments(x, range(first, x.ndim), eps)
    y = results[0].of(lambda i: _affine((x[i] - centre[i]) * scale[i], weight, bias, i[first:]))
    return [y, centre if x.numel != 0 else results[1].of(lambda _: 0), scale]


@lowering("native_group_norm")
def _group_norm(
    results: list[Result],
    x: Buffer,
    weight: Buffer | None,
    bias: Buffer | None,
    batch: Ix,
    channels: Ix,
    area: Ix,
    groups: int,
    eps: Any,
) -> list[Buffer]:
    width = channels // groups
    grouped = build.reshaped(x, (batch, groups, width, *x.shape[2:]))
    centre, scale = _moments(grouped, range(2, grouped.ndim), eps)

    def element(i: Shape) -> Expr:
        at = [ix.flatten(i[1:3], (groups, width))]
        return _affine((grouped[i] - centre[i]) * scale[i], weight, bias, at)

    parts = (build.compute(grouped.shape, x.dtype, element), centre, scale)
    return [build.reshaped(part, result.shape) for part, result in zip(parts, results, strict=True)]


@lowering("_native_batch_norm_legit_no_training", "_batch_norm_no_update")
def _batch_norm_in_inference(
    results: list[Result],
    x: Buffer,
    weight: Buffer | None,
    bias: Buffer | None,
    centre: Buffer,
    spread: Buffer,
    momentum: Any,
    eps: Any,
) -> Any:
    """One multiply-add, which joins a convolution's epilogue.

    It is not folded into the filters, since eager updates the statistics without a new version.
    """
    if any(result.shape != (0,) for result in results[1:]):
        return NotImplemented
    wide = ex.computed_in(x.dtype)

    def factor(c: Shape) -> Expr:
        deviation = apply("sqrt", ex.cast(spread[c], wide) + ex.expression(eps, wide))
        return _affine(1 / deviation, weight, None, c)

    scale = build.compute(centre.shape, wide, factor)
    shift = build.compute(
        centre.shape, wide, lambda c: _affine(-ex.cast(centre[c], wide) * scale[c], None, bias, c)
    )
    y = results[0].of(lambda i: apply("fma", x[i], scale[i[1]], shift[i[1]]))
    return [y, *(result.of(lambda _: 0) for result in results[1:])]
