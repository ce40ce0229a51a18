"""The losses that torch's decompositions leave unchecked or slow. The others need no entry."""

from typing import Any

import torch
from torch import Tensor

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.reductions import reduced
from opwright.frontend.lowerings.registry import Result, decomposition, lowering

_NONE, _MEAN = 0, 1  # torch's numbers for `reduction`


def _classes(x: Buffer, target: Buffer, ignored: Ix) -> Buffer:
    """The class of each row of `x`, or -1 where it is ignored."""
    dim = min(x.ndim - 1, 1)
    rows = build.reshaped(target, (*x.shape[:dim], *x.shape[dim + 1 :]))

    def element(i: Shape) -> Expr:
        given = ex.cast(rows[i], "int64")
        is_ignored = ex.eq(given, ignored)
        fits = is_ignored | ((given >= 0) & (given < x.shape[dim]))
        message = "Target {} is out of bounds: there are {} classes, and ignore_index is {}"
        shown = (given, x.shape[dim], ignored)
        value = ex.select(is_ignored, -1, given)
        return ex.check(fits, value, message, *shown, status="OW_INDEX_ERROR")

    return build.require(rows.shape, "int64", element)


def _weight(weight: Buffer | None, chosen: Expr, dtype: str) -> Expr:
    own = weight[ex.as_index(chosen)] if weight else 1
    return ex.guard(chosen >= 0, ex.expression(own, ex.computed_in(dtype)), 0)


@lowering("nll_loss_forward", "nll_loss2d_forward")
def _nll_loss(
    results: list[Result],
    x: Buffer,
    target: Buffer,
    weight: Buffer | None,
    reduction: int,
    ignored: Ix,
) -> list[Buffer]:
    classes = _classes(x, target, ignored)

    def loss(i: Shape) -> Expr:
        score = x[(*i[:1], ex.as_index(classes[i]), *i[1:])]
        return ex.guard(classes[i] >= 0, -score * _weight(weight, classes[i], x.dtype), 0)

    if reduction == _NONE and classes.ndim:
        return [results[0].of(loss), results[1].of(lambda _: 0)]
    total, count = (
        build.reshaped(reduced("sum", classes.shape, range(classes.ndim), x.dtype, term), ())
        for term in (loss, lambda i: _weight(weight, classes[i], x.dtype))
    )
    return [results[0].of(lambda _: total[()] / count[()]) if reduction == _MEAN else total, count]


@lowering("nll_loss_backward", "nll_loss2d_backward")
def _nll_loss_backward(
    result: Result, grad: Buffer, x: Buffer, target: Buffer, *rest: Any
) -> Buffer:
    weight, reduction, ignored, count = rest
    classes, dim = _classes(x, target, ignored), min(x.ndim - 1, 1)

    def share(i: Shape) -> Expr:
        given = grad[i if grad.ndim == len(i) else (0,) * grad.ndim]
        given = given / count[(0,) * count.ndim] if reduction == _MEAN else given
        return -given * _weight(weight, classes[i], x.dtype)

    shares = build.compute(classes.shape, ex.computed_in(x.dtype), share)

    def element(i: Shape) -> Expr:
        row = (*i[:dim], *i[dim + 1 :])
        return ex.select(ex.within(i[dim] - ix.computed(classes[row]), 1), shares[row], 0)

    return result.of(element)


@decomposition("soft_margin_loss")
def _soft_margin_loss(x: Tensor, target: Tensor, reduction: int = _MEAN) -> Tensor:
    """Each step is in the tensor's dtype, so float16 overflows where it does in eager."""
    losses = (-x * target).exp().log1p().to(x.dtype)
    return losses if reduction == _NONE else losses.mean() if reduction == _MEAN else losses.sum()


def _over_rows(losses: Tensor, reduction: int, is_batch: bool) -> Tensor:
    if reduction == _NONE and is_batch:
        return losses
    return losses.mean() if reduction == _MEAN else losses.sum()


@decomposition("multi_margin_loss")
def _multi_margin_loss(
    x: Tensor,
    target: Tensor,
    p: float = 1,
    margin: float = 1,
    weight: Tensor | None = None,
    reduction: int = _MEAN,
) -> Tensor:
    """Only a positive margin counts, so a NaN does not."""
    scores, labels = torch.atleast_2d(x), target.reshape(-1, 1)
    classes = scores.shape[1]
    margins = margin - scores.gather(1, labels) + scores
    counts = (margins > 0) & (labels != torch.arange(classes, device=x.device))
    terms = margins.where(counts, 0)
    terms = terms if p == 1 else terms * terms
    terms = terms if weight is None else terms * weight[labels].where(counts, 0)
    return _over_rows(terms.sum(1) / classes, reduction, target.ndim > 0)


@decomposition("multilabel_margin_loss_forward")
def _multilabel_margin_loss(x: Tensor, target: Tensor, reduction: int) -> tuple[Tensor, Tensor]:
    """As above. A row's labels end at its first -1."""
    scores, labels = torch.atleast_2d(x, target)
    classes = scores.shape[1]
    is_listed = (labels == -1).cumsum(1) == 0
    matches = labels[:, :, None] == torch.arange(classes, device=x.device)
    is_target = (matches & is_listed[:, :, None]).any(1)
    margins = 1 - scores.gather(1, labels.where(is_listed, 0))[:, :, None] + scores[:, None]
    counts = is_listed[:, :, None] & ~is_target[:, None] & (margins > 0)
    losses = margins.where(counts, 0).sum((1, 2)) / classes
    marks = is_target.to(x.dtype).reshape(target.shape)
    return _over_rows(losses, reduction, x.ndim == 2), marks


@lowering("binary_cross_entropy")
def _check_probabilities(result: Result, x: Buffer, target: Buffer, *_: Any) -> Any:
    """The arithmetic is left to the decomposition."""

    def check(name: str, values: Buffer) -> None:
        def is_outside(i: Shape) -> Expr:
            return ~((values[i] >= 0) & (values[i] <= 1))

        found = reduced("max", values.shape, range(values.ndim), x.dtype, is_outside)
        message = f"all elements of {name} should be between 0 and 1"
        build.require(found.shape, "bool", lambda i: ex.check(found[i] < 1, found[i] < 1, message))

    check("input", x)
    check("target", target)
    return NotImplemented
