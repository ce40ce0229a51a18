"""Batch norm, which instance norm is traced as too."""

from collections.abc import Sequence
from typing import Any

import torch

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler.expr import Expr, apply
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.norms import affine, each, folded, normalised_backward, scale_of
from opwright.frontend.lowerings.reductions import count_of, mean, variance
from opwright.frontend.lowerings.registry import Result, lowering


def _others(x: Buffer) -> list[int]:
    return [0, *range(2, x.ndim)]


def _is_folded(result: Result) -> bool:
    """Whether eager folds the mean into the bias, as it does unless a tensor has gaps."""
    x, *others = (given for given in result.given if isinstance(given, torch.Tensor))
    layouts = (torch.contiguous_format, torch.channels_last, torch.channels_last_3d)
    is_dense = any(x.is_contiguous(memory_format=layout) for layout in layouts)
    return is_dense and all(other.is_contiguous() for other in others)


def _centred(
    result: Result, x: Buffer, centre: Buffer, gain: Buffer, bias: Buffer | None
) -> Buffer:
    def offsets(c: Shape) -> tuple[Expr, Expr]:
        level, own = (ex.expression(b[c] if b else 0, gain.dtype) for b in (centre, bias))
        return folded(level, gain[c], own) if _is_folded(result) else (level, own)

    before = build.like(gain, lambda c: offsets(c)[0])
    after = build.like(gain, lambda c: offsets(c)[1])
    return result.of(lambda i: (x[i] - before[i[1]]) * gain[i[1]] + after[i[1]])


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
        return affine(1 / deviation, weight, None, c)

    scale = build.compute(centre.shape, wide, factor)
    shift = build.compute(
        centre.shape, wide, lambda c: affine(-ex.cast(centre[c], wide) * scale[c], None, bias, c)
    )
    if _is_folded(results[0]):
        y = results[0].of(lambda i: apply("fma", x[i], scale[i[1]], shift[i[1]]))
    else:
        y = _centred(results[0], x, centre, scale, bias)
    return [y, *(result.of(lambda _: 0) for result in results[1:])]


def _in_training(
    result: Result, x: Buffer, weight: Buffer | None, bias: Buffer | None, eps: Any
) -> list[Buffer]:
    """The result, and each channel's mean, scale and variance."""
    level = mean(x, _others(x))
    centre, spread = (
        build.reshaped(part, x.shape[1:2]) for part in (level, variance(x, _others(x), level))
    )
    scale = scale_of(spread, eps)
    gain = build.like(scale, lambda c: affine(scale[c], weight, None, c))
    return [_centred(result, x, centre, gain, bias), centre, scale, spread]


@lowering("_native_batch_norm_legit.no_stats")
def _without_statistics(
    results: list[Result], x: Buffer, weight: Buffer | None, bias: Buffer | None, *rest: Any
) -> Any:
    training, _, eps = rest
    return _in_training(results[0], x, weight, bias, eps)[:3] if training else NotImplemented


@lowering("_native_batch_norm_legit_functional")
def _with_statistics(
    results: list[Result], x: Buffer, weight: Buffer | None, bias: Buffer | None, *rest: Any
) -> Any:
    old_centre, old_spread, training, momentum, eps = rest
    if not training:
        rest = (old_centre, old_spread, momentum, eps)
        made = _batch_norm_in_inference(results[:3], x, weight, bias, *rest)
        return made if made is NotImplemented else [*made, old_centre, old_spread]
    y, centre, scale, spread = _in_training(results[0], x, weight, bias, eps)
    count, share = (ex.expression(n, centre.dtype) for n in (count_of(x, _others(x)), momentum))

    def moved(old: Buffer, new: Buffer) -> Buffer:
        return build.like(old, lambda c: share * new[c] + (1 - share) * ex.cast(old[c], new.dtype))

    unbiased = each(spread, lambda v: v * (count / (count - 1)))
    return [y, centre, scale, moved(old_centre, centre), moved(old_spread, unbiased)]


@lowering("_batch_norm_with_update_functional")
def _with_update(results: list[Result], *rest: Any) -> list[Buffer]:
    """Its fourth result is memory for cuDNN."""
    made = _with_statistics(results, *rest[:5], True, *rest[5:])
    return [*made[:3], results[3].of(lambda _: 0), *made[3:]]


@lowering("native_batch_norm_backward", "batch_norm_backward")
def _backward(
    results: list[Result | None], grad: Buffer, x: Buffer, weight: Buffer | None, *rest: Any
) -> list[Buffer | None]:
    training, eps, wanted = rest[4:7]
    wide, dims = ex.computed_in(x.dtype), _others(x)
    given: Sequence[Buffer] = rest[2:4] if training else rest[:2]
    centre, scale = (build.converted(part, wide) for part in given)
    scale = scale if training else scale_of(scale, eps)
    gain = build.compute(scale.shape, wide, lambda c: affine(scale[c], weight, None, c))

    def unit(i: Shape) -> Expr:
        return (x[i] - centre[i[1]]) * scale[i[1]]

    of_x, of_weight, of_bias = normalised_backward(
        x, dims, lambda i: grad[i], unit, lambda i: gain[i[1]]
    )
    if not training:
        of_x = build.like(x, lambda i: grad[i] * gain[i[1]])
    return [
        build.reshaped(part, result.shape) if result and want else None
        for part, result, want in zip((of_x, of_weight, of_bias), results, wanted, strict=True)
    ]
