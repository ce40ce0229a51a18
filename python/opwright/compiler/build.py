"""What a lowering builds its part of the graph with."""

import contextlib
import contextvars
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.expr import Expr, Value
from opwright.compiler.index import Ix, Var
from opwright.compiler.ir import Buffer, Call, Graph, Origin, Shape, Store, dense_strides

Element = Callable[[Shape], Value]


@dataclass
class Builder:
    graph: Graph = field(default_factory=Graph)
    origin: Origin = field(default_factory=Origin)  # what is being lowered
    # Maps of one shape share their variables, so equal maps have the very same value.
    variables: dict[tuple[int, Ix], Var] = field(default_factory=dict)
    known: dict[Any, Buffer] = field(default_factory=dict)
    # Whether it is inference through several convolutions, whose images may stay channels-last.
    is_convolutional: bool = False


_current: contextvars.ContextVar[Builder] = contextvars.ContextVar("builder")


@contextlib.contextmanager
def building(builder: Builder) -> Iterator[None]:
    token = _current.set(builder)
    try:
        yield
    finally:
        _current.reset(token)


def is_convolutional() -> bool:
    return _current.get().is_convolutional


def _loops(extents: Sequence[Ix]) -> tuple[tuple[Var, ...], Shape]:
    known = _current.get().variables
    loops = {
        d: known.get((d, extent)) or known.setdefault((d, extent), Var(extent))
        for d, extent in enumerate(extents)
        if extent != 1
    }
    return tuple(loops.values()), tuple(
        loops[d].index if d in loops else 0 for d in range(len(extents))
    )


def _is_fixed(shape: Shape, value: Expr) -> bool:
    nodes = list(rewrite.walk([value]))
    indices = [*shape, *(index for node in nodes for index in node.indices)]
    return all(node.detail.is_fixed for node in nodes if node.op == "load") and not any(
        isinstance(atom, ix.Symbol) for index in indices for atom in ix.atoms(index)
    )


def _define(target: Buffer, element: Element, is_shared: bool, **flags: bool) -> Buffer:
    builder = _current.get()
    variables, indices = _loops(target.shape)
    empty = target.numel == 0
    value = ex.expression(0 if empty else element(indices), target.dtype)
    if is_shared:
        layout = (target.shape, target.dtype, target.strides, target.last_strides)
        key = (*layout, value, *flags.items())
        if builder.known.setdefault(key, target) is not target:
            return builder.known[key]
        target.is_fixed = _is_fixed(target.shape, value)
    store = Store(target, variables, indices, value, (builder.origin,), is_map=True, **flags)  # type: ignore[arg-type]
    builder.graph.nodes.append(store)
    return target


def compute(shape: Sequence[Ix], dtype: str, element: Element, *, kept: bool = False) -> Buffer:
    """The tensor whose element at `i` is `element(i)`, converted to `dtype`.

    It is fused into its readers where that pays, unless `kept`. One that only loads is a view.
    """
    return _define(Buffer(tuple(shape), dtype), element, True, is_kept=kept)


def like(x: Buffer, element: Element) -> Buffer:
    """`compute`, with the shape and the dtype of `x`."""
    return compute(x.shape, x.dtype, element)


def converted(x: Buffer, dtype: str) -> Buffer:
    return x if x.dtype == dtype else compute(x.shape, dtype, lambda i: x[i])


def reshaped(x: Buffer, shape: Sequence[Ix]) -> Buffer:
    if tuple(shape) == x.shape:
        return x
    return compute(shape, x.dtype, lambda i: x[_regrouped(i, shape, x.shape)])


def _regrouped(indices: Shape, shape: Sequence[Ix], other: Shape) -> Shape:
    """Each run of dimensions with one size in both shapes is flattened alone."""
    result: list[Ix] = []
    start = 0
    for end in range(1, len(shape) + 1):
        size, rest = ix.product(shape[start:end]), other[len(result) :]
        count = next((n for n in range(len(rest) + 1) if ix.product(rest[:n]) == size), None)
        if count is not None:
            result += ix.unflatten(ix.flatten(indices[start:end], shape[start:end]), rest[:count])
            start = end
    return (
        *result,
        *ix.unflatten(ix.flatten(indices[start:], shape[start:]), other[len(result) :]),
    )


def permuted(x: Buffer, order: Sequence[int]) -> Buffer:
    back = [list(order).index(d) for d in range(x.ndim)]
    return compute([x.shape[d] for d in order], x.dtype, lambda i: x[[i[d] for d in back]])


def broadcast(x: Buffer, indices: Sequence[Ix]) -> Expr:
    """The element of `x` at a position of a shape that it broadcasts to."""
    # A size such as s // 4 may be the 1 that is broadcast.
    pairs = zip(indices[len(indices) - x.ndim :], x.shape, strict=True)
    return x[[ix.minimum(i, size - 1) if ix.hint(size) == 1 else i for i, size in pairs]]


def in_memory(x: Buffer, strides: Shape | None = None) -> Buffer:
    """`x` with an address and strides: those given, or any. It is copied only if it must be."""
    return _define(Buffer(x.shape, x.dtype, strides), lambda i: x[i], True, is_kept=True)


def in_rows(x: Buffer, *, repeats: bool) -> Buffer:
    """`in_memory`, where the elements of a row are consecutive; or if it `repeats`, all one."""
    target = Buffer(x.shape, x.dtype, last_strides=(0, 1) if repeats else (1,))
    return _define(target, lambda i: x[i], True, is_kept=True)


def contiguous(x: Buffer) -> Buffer:
    return in_memory(x, dense_strides(x.shape))


def output(x: Buffer, strides: Shape) -> None:
    target = _define(
        Buffer(x.shape, x.dtype, strides, "output"), lambda i: x[i], False, is_kept=True
    )
    _current.get().graph.outputs.append(target)


def mutable(shape: Sequence[Ix], dtype: str, element: Element) -> Buffer:
    """As `compute`, for a tensor that `update` then changes."""
    return _define(Buffer(tuple(shape), dtype), element, False, is_kept=True)


def update(
    target: Buffer,
    extents: Sequence[Ix],
    change: Callable[[Shape], tuple[Sequence[Ix], Value]],
    ordered: Collection[int] = (),
) -> None:
    """For each position `i` in `extents`, with (where, value) = change(i): target[where] = value.

    The value may read the target. Loops whose numbers are in `ordered` run in order. Two iterations
    that differ in any other loop must not touch the same element.
    """
    builder = _current.get()
    builder.known.clear()
    if ix.product(extents) == 0:
        return
    variables, indices = _loops(extents)
    where, value = change(indices)
    serial = frozenset().union(*(ix.free(indices[d]) for d in ordered))
    place = tuple(0 if size == 1 else i for i, size in zip(where, target.shape, strict=True))
    stored = ex.expression(value, target.dtype)
    builder.graph.nodes.append(
        Store(target, variables, place, stored, (builder.origin,), ordered=serial)
    )


def require(shape: Sequence[Ix], dtype: str, element: Element) -> Buffer:
    """As `compute`, for elements with an `expr.check`. All are checked, whichever are read."""
    return _define(Buffer(tuple(shape), dtype), element, True, is_effect=True)


def checked_indices(indices: Buffer, size: Ix, *, wraps: bool) -> Buffer:
    """`indices` as int64 within [0, size), or an error. With `wraps`, -1 is the last."""

    def element(i: Shape) -> Expr:
        given = ex.cast(indices[i], "int64")
        fits = (given >= (-size if wraps else 0)) & (given < size)
        value = ex.select(given < 0, given + size, given) if wraps else given
        message = "index {} is out of bounds for a dimension of size {}"
        return ex.check(fits, value, message, given, size, status="OW_INDEX_ERROR")

    return require(indices.shape, "int64", element)


def fresh(shape: Sequence[Ix], dtype: str, order: Sequence[int] | None = None) -> Buffer:
    """Memory for the result of a call."""
    return Buffer(tuple(shape), dtype, dense_strides(shape, order))


def call(
    template: str,
    inputs: Mapping[str, Buffer | None],
    results: Mapping[str, Buffer],
    *,
    is_effect: bool = False,
    **attributes: Any,
) -> None:
    """The inputs are `in_memory`, and the results `fresh`."""
    builder = _current.get()
    given = {name: x for name, x in inputs.items() if x is not None}
    node = Call(template, given, results, attributes, (builder.origin,), is_effect=is_effect)
    builder.graph.nodes.append(node)


def once(key: Any, make: Callable[[], Buffer]) -> Buffer:
    known = _current.get().known
    if key not in known:
        known[key] = make()
    return known[key]


def routine(
    name: str,
    inputs: Mapping[str, Buffer],
    results: Mapping[str, Buffer],
    *,
    count: Ix,
    cost: Ix,
    sizes: Mapping[str, Ix],
    is_effect: bool = False,
    **options: Any,
) -> None:
    """Runs the C of templates/routines/NAME.c.j2 for each `item` below `count`, on all threads.

    There each tensor is a contiguous array of its name, and each of `sizes` an int64_t. The
    template sees the `options`, and each tensor's dtype as `dtypes.NAME`. It may set `headers`, and
    `setup`: C that a thread runs before its items, as for ow_scratch. `cost` is that of one item,
    in additions.
    """
    arrays = {label: contiguous(x) for label, x in inputs.items()}
    details = {"count": count, "cost": cost, "sizes": sizes, "options": options}
    call(f"routines/{name}", arrays, results, is_effect=is_effect, **details)
