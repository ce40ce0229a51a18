"""Softmax and the norms: reductions and maps that the compiler fuses by rows."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, apply
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape, dense_strides
from opwright.frontend.lowerings.reductions import axes, count_of, fold, mean, reduced, variance
from opwright.frontend.lowerings.registry import Result, lowering, with_item

Element = Callable[[Shape], Expr]


def each(x: Buffer, formula: Any) -> Buffer:
    return build.like(x, lambda i: formula(x[i]))


def exponentials(x: Buffer, dims: Sequence[int]) -> tuple[Buffer, Buffer, Buffer]:
    """Each row's maximum, e^(x - maximum), and each row's sum of that."""
    top = fold("max", x, dims)
    powers = build.compute(x.shape, top.dtype, lambda i: apply("exp", x[i] - top[i]))
    return top, powers, fold("sum", powers, dims)


@lowering("_softmax")
def _softmax(result: Result, x: Buffer, dim: int, half_to_float: bool) -> Buffer:
    _, powers, sums = exponentials(x, axes(x, dim))
    scale = each(sums, lambda total: 1 / total)
    return result.of(lambda i: powers[i] * scale[i])


@lowering("_safe_softmax")
def _safe_softmax(result: Result, x: Buffer, dim: int, dtype: Any) -> Buffer:
    """A row of only -inf gives zeros."""
    top, powers, sums = exponentials(build.converted(x, result.dtype), axes(x, dim))
    scale = each(sums, lambda total: 1 / total)
    return result.of(lambda i: ex.select(ex.eq(top[i], -math.inf), 0, powers[i] * scale[i]))


@lowering("_log_softmax")
def _log_softmax(result: Result, x: Buffer, dim: int, half_to_float: bool) -> Buffer:
    top, _, sums = exponentials(x, axes(x, dim))
    logs = each(sums, lambda total: apply("log", total))
    return result.of(lambda i: x[i] - top[i] - logs[i])


@lowering("_softmax_backward_data")
def _softmax_backward(result: Result, grad: Buffer, y: Buffer, dim: int, dtype: Any) -> Buffer:
    dots = reduced("sum", y.shape, axes(y, dim), y.dtype, lambda i: grad[i] * y[i])
    return result.of(lambda i: y[i] * (grad[i] - dots[i]))


@lowering("_log_softmax_backward_data")
def _log_softmax_backward(result: Result, grad: Buffer, y: Buffer, dim: int, dtype: Any) -> Buffer:
    sums = fold("sum", grad, axes(y, dim))
    return result.of(lambda i: grad[i] - apply("exp", y[i]) * sums[i])


def scale_of(spread: Buffer, eps: Any) -> Buffer:
    """The reciprocal of the standard deviation, from the variance."""
    return each(spread, lambda v: 1 / apply("sqrt", v + ex.expression(eps, v.dtype)))


def affine(x: Expr, weight: Buffer | None, bias: Buffer | None, at: Sequence[Ix]) -> Expr:
    x = x * ex.cast(weight[at], x.dtype) if weight else x
    return x + ex.cast(bias[at], x.dtype) if bias else x


def _reported(centre: Buffer, scale: Buffer) -> Buffer:
    """Eager updates the mean element by element, which turns an infinity into NaN."""
    return build.like(centre, lambda i: ex.select(ex.is_nan(scale[i]), math.nan, centre[i]))


def folded(centre: Expr, gain: Expr, bias: Expr) -> tuple[Expr, Expr]:
    """The a and b for which (x - a) * gain + b is a norm's result.

    Eager folds the mean into the bias. That loses digits, so here it is done only where the gain is
    infinite, and decides between NaN and an infinity.
    """
    is_usual = ex.is_finite(gain)
    return ex.select(is_usual, centre, 0), ex.select(is_usual, bias, bias - centre * gain)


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
    centre = mean(x, range(first, x.ndim))
    scale = scale_of(variance(x, range(first, x.ndim), centre), eps)
    y = results[0].of(lambda i: affine((x[i] - centre[i]) * scale[i], weight, bias, i[first:]))
    return [y, _reported(centre, scale) if x.numel != 0 else results[1].of(lambda _: 0), scale]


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

    # Sums and statistics are by channel, so that vectors are full when channels lie innermost.
    def average(term: Element) -> Buffer:
        sums = reduced("sum", grouped.shape, range(3, grouped.ndim), x.dtype, term)
        kept = build.compute(sums.shape, sums.dtype, lambda i: sums[i], kept=True)
        return each(fold("sum", kept, [2]), lambda total: total / (width * area))

    def by_channel(element: Element) -> Buffer:
        shape = with_item(centre.shape, 2, width)
        return build.in_memory(build.compute(shape, centre.dtype, element), dense_strides(shape))

    def channel(i: Shape) -> list[Ix]:
        return [ix.flatten(i[1:3], (groups, width))]

    centre = average(lambda i: grouped[i])
    centres = by_channel(lambda i: centre[i])
    spread = average(lambda i: (grouped[i] - centres[i]) * (grouped[i] - centres[i]))
    scale = scale_of(spread, eps)
    gains = by_channel(lambda i: affine(scale[i], weight, None, channel(i)))

    def offsets(i: Shape) -> tuple[Expr, Expr]:
        own = ex.expression(bias[channel(i)] if bias else 0, centre.dtype)
        return folded(centre[i], gains[i], own)

    before, after = by_channel(lambda i: offsets(i)[0]), by_channel(lambda i: offsets(i)[1])
    y = build.like(grouped, lambda i: (grouped[i] - before[i]) * gains[i] + after[i])
    parts = (y, _reported(centre, scale), scale)
    return [build.reshaped(part, result.shape) for part, result in zip(parts, results, strict=True)]


def normalised_backward(
    x: Buffer, dims: Sequence[int], grad: Element, unit: Element, scale: Element
) -> tuple[Buffer, Buffer, Buffer]:
    """`unit` is `x` less its mean over `dims`, times `scale`, and `grad` is its gradient.

    Returns the gradient of `x`, and the sums of `grad * unit` and of `grad`.
    """
    sums = reduced("sum", x.shape, dims, x.dtype, grad)
    dots = reduced("sum", x.shape, dims, x.dtype, lambda i: grad(i) * unit(i))
    level, slope = (each(part, lambda v: v / count_of(x, dims)) for part in (sums, dots))
    of_x = build.like(x, lambda i: (grad(i) - level[i] - unit(i) * slope[i]) * scale(i))
    return of_x, dots, sums


def _gradients(
    results: list[Result | None],
    wanted: Sequence[bool],
    tensors: Sequence[Buffer],
    weight: Buffer | None,
    within: Sequence[int],
    shared: Sequence[int],
) -> list[Buffer | None]:
    """`tensors` are the gradient, the input, its mean over `within` and its scale; the weight is
    the same along `shared`."""
    grad, x = tensors[:2]
    wide = ex.computed_in(x.dtype)

    def spanning(given: Buffer, without: Sequence[int]) -> Buffer:
        shape = [1 if d in without else size for d, size in enumerate(x.shape)]
        return build.converted(build.reshaped(given, shape), wide)

    centre, scale = (spanning(given, within) for given in tensors[2:])
    gain = weight and spanning(weight, shared)

    def unit(i: Shape) -> Expr:
        return (x[i] - centre[i]) * scale[i]

    parts = [
        normalised_backward(
            x, within, lambda i: affine(grad[i], gain, None, i), unit, lambda i: scale[i]
        )[0],
        reduced("sum", x.shape, shared, wide, lambda i: grad[i] * unit(i)),
        fold("sum", grad, shared),
    ]
    return [
        build.reshaped(part, result.shape) if result and want else None
        for part, result, want in zip(parts, results, wanted, strict=True)
    ]


@lowering("native_layer_norm_backward")
def _layer_norm_backward(
    results: list[Result | None], grad: Buffer, x: Buffer, shape: Shape, *rest: Any
) -> list[Buffer | None]:
    centre, scale, weight, _, wanted = rest
    first = x.ndim - len(shape)
    tensors = (grad, x, centre, scale)
    return _gradients(results, wanted, tensors, weight, range(first, x.ndim), range(first))


@lowering("native_group_norm_backward")
def _group_norm_backward(
    results: list[Result | None], grad: Buffer, x: Buffer, *rest: Any
) -> list[Buffer | None]:
    centre, scale, weight, batch, channels, _, groups, wanted = rest
    shape = (batch, groups, channels // groups, *x.shape[2:])
    tensors = (build.reshaped(grad, shape), build.reshaped(x, shape), centre, scale)
    within = range(2, len(shape))
    return _gradients(results, wanted, tensors, weight, within, [0, *within[1:]])


@lowering("_weight_norm_interface_backward")
def _weight_norm_backward(
    results: list[Result], grad: Buffer, v: Buffer, gain: Buffer, norms: Buffer, dim: int
) -> list[Buffer]:
    others = [d for d in range(v.ndim) if d != dim]
    dots = reduced("sum", v.shape, others, v.dtype, lambda i: grad[i] * v[i])
    g, n = (build.converted(build.reshaped(x, dots.shape), dots.dtype) for x in (gain, norms))
    of_gain = build.like(dots, lambda i: dots[i] / n[i])
    of_v = results[0].of(lambda i: g[i] / n[i] * (grad[i] - v[i] * (of_gain[i] / n[i])))
    return [of_v, build.reshaped(of_gain, results[1].shape)]
