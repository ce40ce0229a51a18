"""Operators that write at positions which a tensor gives. Of two writes to one, the later wins."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, as_index
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.compiler.operations import COMBINE
from opwright.frontend.lowerings.checks import require, require_shape
from opwright.frontend.lowerings.indexing import (
    advanced,
    broadcast_shape,
    extent,
    is_mask,
    length_of_positions,
    ranks,
    without_masks,
)
from opwright.frontend.lowerings.registry import Result, dim_of, lowering, with_item

# By torch's names for them, the reductions that have another name here.
_KINDS = {"add": "sum", "mean": "sum", "multiply": "prod", "amax": "max", "amin": "min"}
Place = Callable[[Shape], Sequence[Ix]]


def scattered(
    x: Buffer,
    extents: Shape,
    ordered: Sequence[int],
    place: Place,
    value: Callable[[Shape], Any],
    how: str | None = None,
    include_self: bool = True,
) -> Buffer:
    """`x`, with value(i) written at place(i), or combined with what is there by `how`.

    Only iterations that differ in the `ordered` loops may meet at one place.
    """
    kind = how and _KINDS.get(how, how)
    wide = ex.computed_in(x.dtype) if kind else x.dtype
    target = build.mutable(x.shape, wide, lambda i: x[i])
    if kind and not include_self:
        start = ex.identity(kind, wide)
        build.update(target, extents, lambda i: (place(i), start), ordered)

    def change(i: Shape) -> tuple[Sequence[Ix], Expr]:
        at, new = place(i), ex.expression(value(i), x.dtype)
        return at, ex.apply(COMBINE[kind], target[at], new) if kind else new

    if x.numel != 0:
        build.update(target, extents, change, ordered)
    if how != "mean":
        return target
    own = build.compute(x.shape, "int64", lambda _: int(include_self))
    counts = scattered(own, extents, ordered, place, lambda _: 1, "sum")

    def average(i: Shape) -> Expr:
        count = ex.cast(ex.apply("max", counts[i], 1), wide)
        return ex.apply("div" if ex.is_real(wide) else "floor_div", target[i], count)

    return build.compute(x.shape, wide, average)


@lowering("scatter", "scatter_reduce")
def _scatter(
    result: Result,
    x: Buffer,
    dim: int,
    indices: Buffer,
    source: Any,
    reduce: str | None = None,
    include_self: bool = True,
) -> Buffer:
    d = dim_of(dim, x)
    at = build.checked_indices(indices, extent(x, d), wraps=False)

    def value(i: Shape) -> Any:
        return source[(i or (0,))[: source.ndim]] if isinstance(source, Buffer) else source

    def place(i: Shape) -> Shape:
        return with_item(i or (0,), d, as_index(at[i]))[: x.ndim]

    return scattered(x, at.shape, [d][: at.ndim], place, value, reduce, include_self)


lowering("scatter_add")(functools.partial(_scatter, reduce="sum"))


def _along(
    x: Buffer,
    dim: int,
    indices: Buffer,
    value: Callable[[Shape], Any],
    *how: Any,
    wraps: bool = False,
) -> Buffer:
    d = dim_of(dim, x)
    at = build.checked_indices(build.reshaped(indices, [indices.numel]), extent(x, d), wraps=wraps)

    def place(i: Shape) -> Shape:
        return with_item(i, d, as_index(at[i[d]]))[: x.ndim]

    return scattered(x, with_item(x.shape or (1,), d, at.numel), [d], place, value, *how)


def _slices(x: Buffer, dim: int, indices: Buffer, source: Buffer) -> Callable[[Shape], Expr]:
    """The source has a slice for each index. A 0-d tensor counts as one element."""
    wanted = with_item(x.shape or (1,), dim_of(dim, x), indices.numel)
    require_shape("the source", source.shape or (1,), wanted)
    return lambda i: source[i[: source.ndim]]


@lowering("index_add")
def _index_add(
    result: Result, x: Buffer, dim: int, indices: Buffer, source: Buffer, *, alpha: Any
) -> Buffer:
    scale, value = ex.expression(alpha, x.dtype), _slices(x, dim, indices, source)
    return _along(x, dim, indices, lambda i: value(i) * scale, "sum")


@lowering("index_copy", "index_reduce")
def _index_copy(
    result: Result,
    x: Buffer,
    dim: int,
    indices: Buffer,
    source: Buffer,
    reduce: str | None = None,
    include_self: bool = True,
) -> Buffer:
    return _along(x, dim, indices, _slices(x, dim, indices, source), reduce, include_self)


@lowering("index_fill")
def _index_fill(result: Result, x: Buffer, dim: int, indices: Buffer, value: Any) -> Buffer:
    fill = value[()] if isinstance(value, Buffer) else value
    return _along(x, dim, indices, lambda _: fill, wraps=True)


def _require_broadcast(values: Buffer, shape: Shape) -> None:
    for own, wanted in zip(values.shape[::-1], (*shape[::-1], *[1] * values.ndim), strict=False):
        if ix.hint(own) != 1:
            require(ex.eq(own, wanted), "{} values cannot be put in {} places", own, wanted)


def _put_by_mask(x: Buffer, first: int, mask: Buffer, values: Buffer, accumulate: bool) -> Buffer:
    """The mask covers the dimensions from `first`. Its true elements take the values in turn."""
    last, rank = first + mask.ndim, ranks(mask)
    require_shape("the mask", mask.shape, x.shape[first:last])
    behind = x.ndim - last
    offered = values.shape[-behind - 1] if values.ndim > behind else 1
    if offered != 1:
        message = "{} values cannot be put at the {} true elements of a mask"
        total = rank[rank.numel - 1]
        require(ex.eq(total, offered), message, offered, total)
    _require_broadcast(values, (*x.shape[:first], offered, *x.shape[last:]))

    def element(i: Shape) -> Expr:
        turn = as_index(rank[ix.flatten(i[first:last], mask.shape)]) - 1
        at = (0,) * values.ndim + (*i[:first], turn, *i[last:])
        new = ex.cast(build.broadcast(values, at), x.dtype)
        return ex.guard(mask[i[first:last]], x[i] + new if accumulate else new, x[i])

    return build.like(x, element)


@lowering("index_put", "_unsafe_index_put", "_index_put_impl")
def _index_put(
    result: Result,
    x: Buffer,
    indices: Sequence[Buffer | None],
    values: Buffer,
    accumulate: bool,
    *_: Any,
) -> Buffer:
    (first, mask), *others = ((d, index) for d, index in enumerate(indices) if index is not None)
    if is_mask(mask) and mask.ndim and not others:
        return _put_by_mask(x, first, mask, values, accumulate)
    if any(map(is_mask, indices)):
        if (length := length_of_positions(indices)) is None:
            raise NotImplementedError("how many elements it writes depends on several masks")
        indices = without_masks(x, indices, length)
    shape, span, place = advanced(x, indices)
    _require_broadcast(values, shape)

    def value(i: Shape) -> Expr:
        return build.broadcast(values, (0,) * values.ndim + i)

    return scattered(x, shape, span, place, value, "sum" if accumulate else None)


@lowering("masked_scatter")
def _masked_scatter(result: Result, x: Buffer, mask: Buffer, source: Buffer) -> Buffer:
    if mask.dtype != "bool":
        raise NotImplementedError(f"the mask is {mask.dtype}, and must be bool")
    shape = broadcast_shape([x, mask])
    whole = build.compute(shape, "bool", lambda i: build.broadcast(mask, i))
    rank, flat = ranks(whole), build.reshaped(source, [source.numel])
    total, message = rank[rank.numel - 1], "the mask has {} true elements, and the source {}"
    require(total <= flat.numel, message, total, flat.numel)

    def element(i: Shape) -> Expr:
        return ex.guard(
            whole[i], flat[as_index(rank[ix.flatten(i, shape)]) - 1], build.broadcast(x, i)
        )

    return result.of(element)


@lowering("embedding_dense_backward")
def _embedding_backward(
    result: Result, grad: Buffer, indices: Buffer, rows: Ix, padding: Ix, by_frequency: bool
) -> Any:
    if by_frequency:
        return NotImplemented
    at = build.checked_indices(indices, rows, wraps=False)
    return scattered(
        result.of(lambda _: 0),
        grad.shape,
        range(at.ndim),
        lambda i: (as_index(at[i[:-1]]), i[-1]),
        lambda i: ex.select(ex.eq(at[i[:-1]], padding), 0, grad[i]),
        "sum",
    )
