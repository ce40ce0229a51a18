"""Operators that read at positions which a tensor gives."""

from collections.abc import Callable, Sequence
from typing import Any

from opwright.backends.lowerings.reductions import reduced, scan
from opwright.backends.lowerings.registry import Result, counter, dim_of, lowering, with_item
from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import as_index
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape


def extent(x: Buffer, dim: int) -> Ix:
    return x.shape[dim] if x.ndim else 1


@lowering("embedding")
def _embedding(result: Result, table: Buffer, indices: Buffer, *_: Any) -> Buffer:
    rows = build.checked_indices(indices, table.shape[0], wraps=False)
    return result.of(lambda i: table[as_index(rows[i[:-1]]), i[-1]])


@lowering("index_select")
def _index_select(result: Result, x: Buffer, dim: int, indices: Buffer) -> Buffer:
    d = dim_of(dim, x)
    at = build.checked_indices(build.reshaped(indices, [indices.numel]), extent(x, d), wraps=False)
    return result.of(lambda i: x[with_item(i, d, as_index(at[i[d]]))] if x.ndim else x[()])


@lowering("gather")
def _gather(result: Result, x: Buffer, dim: int, indices: Buffer, *, sparse_grad: bool) -> Buffer:
    d = dim_of(dim, x)
    at = build.checked_indices(indices, extent(x, d), wraps=False)
    return result.of(lambda i: x[with_item(i or (0,), d, as_index(at[i]))[: x.ndim]])


@lowering("take")
def _take(result: Result, x: Buffer, indices: Buffer) -> Buffer:
    at, flat = build.checked_indices(indices, x.numel, wraps=True), build.reshaped(x, [x.numel])
    return result.of(lambda i: flat[as_index(at[i])])


def is_mask(index: Buffer | None) -> bool:
    return index is not None and index.dtype in ("bool", "uint8")


def count_true(x: Buffer) -> Buffer:
    total = reduced("sum", x.shape, range(x.ndim), "int64", lambda i: ex.cast(x[i], "bool"))
    return build.reshaped(total, ())


def ranks(mask: Buffer) -> Buffer:
    """For each row-major position, how many true elements there are up to and with it."""
    flat = build.reshaped(build.converted(mask, "bool"), [mask.numel])
    return scan(flat, 0, "int64", lambda a, b: a + b)


def true_positions(mask: Buffer, count: Ix) -> Buffer:
    """The first `count` row-major positions whose element is true; then -1."""
    flat, rank = build.reshaped(build.converted(mask, "bool"), [mask.numel]), ranks(mask)
    # The last place takes whatever is not wanted.
    found = build.mutable([count + 1], "int64", lambda _: -1)

    def change(i: Shape) -> tuple[list[Ix], Ix]:
        return [as_index(ex.select(flat[i] & (rank[i] <= count), rank[i] - 1, count))], i[0]

    build.update(found, flat.shape, change, [0])
    return build.compute([count], "int64", lambda i: found[i])


def coordinates(mask: Buffer, count: Ix) -> list[Buffer]:
    """Of the true elements, which number `count`: a tensor for each dimension."""
    found = true_positions(mask, count)

    def along(d: int) -> Buffer:
        return build.compute(
            [count], "int64", lambda i: ix.unflatten(as_index(found[i]), mask.shape)[d]
        )

    return [along(d) for d in range(mask.ndim)]


def _columns(result: Result, mask: Buffer, fill: Ix) -> Buffer:
    found = true_positions(mask, result.shape[0])

    def element(i: Shape) -> ex.Expr:
        value = ex.expression(fill)
        for d, at in enumerate(ix.unflatten(as_index(found[i[0]]), mask.shape)):
            value = ex.select(ex.eq(i[1], d) & (found[i[0]] >= 0), at, value)
        return value

    return result.of(element)


lowering("nonzero")(lambda result, x: _columns(result, x, 0))
lowering("nonzero_static")(lambda result, x, size, fill_value: _columns(result, x, fill_value))
counter("nonzero.default")(lambda _, x: count_true(x))


def _stretched(x: Buffer, other: Buffer) -> Buffer:
    shape = broadcast_shape([x, other])
    return build.compute(shape, x.dtype, lambda i: build.broadcast(x, i))


@lowering("masked_select")
def _masked_select(result: Result, x: Buffer, mask: Buffer) -> Buffer:
    values, found = _stretched(x, mask), true_positions(_stretched(mask, x), result.shape[0])
    flat = build.reshaped(values, [values.numel])
    return result.of(lambda i: flat[as_index(found[i])])


counter("masked_select.default")(lambda _, x, mask: count_true(_stretched(mask, x)))


def broadcast_shape(tensors: Sequence[Buffer]) -> Shape:
    rank = max(x.ndim for x in tensors)
    columns = zip(*((1,) * (rank - x.ndim) + x.shape for x in tensors), strict=True)
    return tuple(next((n for n in sizes if ix.hint(n) != 1), sizes[0]) for sizes in columns)


def advanced(
    x: Buffer, indices: Sequence[Buffer | None]
) -> tuple[Shape, range, Callable[[Shape], list[Ix]]]:
    """For x[indices] without masks: its shape, the dimensions of that which the indices span, and
    the position in `x` of each of its elements."""
    given = {d: index for d, index in enumerate(indices) if index is not None}
    common, others = (
        broadcast_shape(list(given.values())),
        [d for d in range(x.ndim) if d not in given],
    )
    # Indices that are apart put their dimensions first.
    start = min(given) if max(given) - min(given) + 1 == len(given) else 0
    sizes = [x.shape[d] for d in others]
    shape, span = (*sizes[:start], *common, *sizes[start:]), range(start, start + len(common))
    if ix.product(shape) != 0:
        given = {
            d: build.checked_indices(index, x.shape[d], wraps=True) for d, index in given.items()
        }

    def place(i: Shape) -> list[Ix]:
        plain = dict(zip(others, (*i[: span.start], *i[span.stop :]), strict=True))
        inside = i[span.start : span.stop]
        return [
            as_index(build.broadcast(given[d], inside)) if d in given else plain[d]
            for d in range(x.ndim)
        ]

    return shape, span, place


def without_masks(indices: Sequence[Buffer | None], count: Callable[[], Ix]) -> list[Buffer | None]:
    if sum(map(is_mask, indices)) == 0:
        return list(indices)
    if (
        sum(index is not None for index in indices) > 1
        or indices[-1] is None
        or not indices[-1].ndim
    ):
        raise NotImplementedError("a mask is 0-d, or comes with other indices")
    return [*indices[:-1], *coordinates(indices[-1], count())]


@lowering("index.Tensor", "_unsafe_index")
def _index(result: Result, x: Buffer, indices: Sequence[Buffer | None]) -> Buffer:
    _, _, place = advanced(x, without_masks(indices, lambda: result.shape[len(indices) - 1]))
    return result.of(lambda i: x[place(i)])


@counter("index.Tensor")
def _count_selected(_: None, x: Buffer, indices: Sequence[Buffer | None]) -> Buffer:
    mask, *others = (index for index in indices if index is not None)
    if others:
        raise NotImplementedError("a mask comes with other indices")
    return count_true(mask)
