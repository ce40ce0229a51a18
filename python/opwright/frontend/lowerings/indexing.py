"""Operators that read at positions which a tensor gives."""

from collections.abc import Callable, Sequence
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import as_index
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.checks import require_shape
from opwright.frontend.lowerings.reductions import reduced, scan
from opwright.frontend.lowerings.registry import Result, counter, dim_of, lowering, with_item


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
    return scan(flat, 0, "int64")


def true_positions(mask: Buffer, count: Ix) -> Buffer:
    """The first `count` row-major positions whose element is true; then -1."""
    flat, rank = build.reshaped(build.converted(mask, "bool"), [mask.numel]), ranks(mask)
    # The last place takes whatever is not wanted.
    found = build.mutable([count + 1], "int64", lambda _: -1)

    def change(i: Shape) -> tuple[list[Ix], Ix]:
        return [as_index(ex.select(flat[i] & (rank[i] <= count), rank[i] - 1, count))], i[0]

    build.update(found, flat.shape, change, [0])
    return build.compute([count], "int64", lambda i: found[i])


def _coordinates(mask: Buffer, length: Ix, is_exact: bool) -> list[Buffer]:
    """Of the true elements: a tensor for each dimension. They number `length`, or else 1."""
    found, count = true_positions(mask, length), count_true(mask)

    def checked(i: Shape) -> ex.Expr:
        message = "a mask has {} true elements, which do not broadcast to {} indices"
        fits = ex.eq(count[()], length) | ex.eq(count[()], 1)
        return ex.check(fits, count[()], message, count[()], length, status="OW_INDEX_ERROR")

    def along(d: int) -> Buffer:
        def element(i: Shape) -> Ix:
            at = found[i] if is_exact else ex.select(found[i] < 0, found[0], found[i])
            return ix.unflatten(as_index(at), mask.shape)[d]

        return build.compute([length], "int64", element)

    if not is_exact:
        build.require((), "int64", checked)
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
    common = broadcast_shape(list(given.values()))
    others = [d for d in range(x.ndim) if d not in given]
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


def without_masks(x: Buffer, indices: Sequence[Buffer | None], length: Ix) -> list[Buffer | None]:
    """`length` is the last size of the shape that the indices broadcast to."""
    is_alone = sum(index is not None for index in indices) == 1
    plain: list[Buffer | None] = []
    for index in indices:
        if index is None or not is_mask(index):
            plain.append(index)
        elif index.ndim:
            require_shape("a mask", index.shape, x.shape[len(plain) :][: index.ndim])
            plain += _coordinates(index, length, is_alone)
        else:
            raise NotImplementedError("a mask is 0-d")
    return plain


def _last_indexed(indices: Sequence[Buffer | None]) -> int:
    """In the result of indexing, the dimension that counts the true elements of masks."""
    given = {k: index for k, index in enumerate(indices) if index is not None}
    start = min(given) if max(given) - min(given) + 1 == len(given) else 0
    return start + max(1 if is_mask(index) else index.ndim for index in given.values()) - 1


def length_of_positions(indices: Sequence[Buffer | None]) -> Ix | None:
    """The size that masks must broadcast to, if an index of positions fixes it."""
    sizes = (index.shape[-1] for index in indices if index and index.ndim and not is_mask(index))
    return next((size for size in sizes if ix.hint(size) != 1), None)


@lowering("index.Tensor", "_unsafe_index")
def _index(result: Result, x: Buffer, indices: Sequence[Buffer | None]) -> Buffer:
    if any(map(is_mask, indices)):
        indices = without_masks(x, indices, result.shape[_last_indexed(indices)])
    _, _, place = advanced(x, indices)
    return result.of(lambda i: x[place(i)])


@counter("index.Tensor")
def _count_selected(_: None, x: Buffer, indices: Sequence[Buffer | None]) -> Buffer:
    if length_of_positions(indices) is not None:
        raise NotImplementedError("the size of its result depends on how a mask broadcasts")
    first, *others = (count_true(index)[()] for index in indices if index and is_mask(index))
    for other in others:
        first = ex.select(ex.eq(first, 1), other, first)
    return build.compute((), "int64", lambda _: first)
