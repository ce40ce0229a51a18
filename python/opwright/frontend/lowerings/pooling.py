"""Pooling, in any number of dimensions."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.registry import Result, lowering
from opwright.frontend.lowerings.scatter import scattered
from opwright.frontend.lowerings.views import padded
from opwright.frontend.lowerings.windows import Axis, overlapping, places, sliding


@dataclass(frozen=True)
class _Window:
    """What one element of a result is made of."""

    extents: Sequence[Ix]
    place: Callable[[Shape], Shape]  # of a tap
    counts: Sequence[Ix] | None = None  # where those vary, below `extents`
    is_inside: bool = True

    def element(self, x: Buffer, tap: Shape, outside: Expr) -> Expr:
        return x[self.place(tap)] if self.is_inside else padded(x, self.place(tap), outside)

    def reduce(self, kind: str, x: Buffer) -> Expr:
        outside = ex.identity(kind, ex.computed_in(x.dtype))
        return ex.reduce(kind, self.extents, lambda tap: self.element(x, tap, outside), self.counts)


def _slid(axes: Sequence[Axis], source: Shape, i: Shape) -> _Window:
    lead = len(i) - len(axes)
    taps = [axis.taps for axis in axes]
    is_wide = any(ix.hint(n) > ix.hint(size) for n, size in zip(taps, source[lead:], strict=True))
    if is_wide and all(axis.dilation == 1 for axis in axes):  # most taps may fall outside
        firsts = places(axes, i[lead:], (0,) * len(axes))
        starts = [ix.maximum(first, 0) for first in firsts]
        ends = map(ix.minimum, map(operator.add, firsts, taps), source[lead:])
        return _Window(source[lead:], _from(starts, i), list(map(operator.sub, ends, starts)))
    return _Window(taps, lambda tap: (*i[:lead], *places(axes, i[lead:], tap)), is_inside=False)


def _from(starts: Sequence[Ix], i: Shape) -> Callable[[Shape], Shape]:
    return lambda tap: (*i[: -len(tap)], *(a + b for a, b in zip(starts, tap, strict=True)))


def _adaptive(rank: int, source: Shape, target: Shape, i: Shape) -> _Window:
    """The elements of `source` that overlap one of `target`, when both span the same length."""
    starts, counts, extents = [], [], []
    for at, size, parts in zip(i[-rank:], source[-rank:], target[-rank:], strict=True):
        starts.append(at * size // parts)
        counts.append(ix.ceil_div((at + 1) * size, parts) - starts[-1])
        extents.append(size // parts + 2 if ix.free(counts[-1]) else counts[-1])
    return _Window(extents, _from(starts, i), counts)


def _maxima(
    rank: int, results: list[Result], x: Buffer, window: Callable[[Shape], _Window]
) -> list[Buffer]:
    top = results[0].of(lambda i: window(i).reduce("max", x))
    # Taps are numbered in floats where those are exact, since integers have no vectors.
    area = ix.product(window(tuple(ix.Var(size).index for size in top.shape)).extents)
    is_exact = ex.is_real(x.dtype) and isinstance(area, int) and area < 2**20
    dtype = ex.computed_in(x.dtype) if is_exact else "int64"
    none = ex.identity("min", dtype)

    def best_tap(i: Shape) -> Expr:
        """The number of the first maximum; or -1 less that of the last NaN."""
        taps, other = window(i), ex.cast(ex.eq(top[i], 0), top[i].dtype)

        def order(tap: Shape) -> Expr:
            value = taps.element(x, tap, other)
            number = ex.expression(ix.flatten(tap, taps.extents), dtype)
            if_number = ex.select(ex.eq(value, top[i]), number, none)
            return ex.select(ex.is_nan(value), -1 - number, if_number)

        best = ex.reduce("min", taps.extents, order, taps.counts)
        return ex.select(best < 0, -1 - best, ex.select(ex.eq(best, none), 0, best))

    best = build.compute(top.shape, dtype, best_tap, kept=True)

    def position(i: Shape) -> Ix:
        taps = window(i)
        place = taps.place(ix.unflatten(ex.as_index(best[i]), taps.extents))
        return ix.maximum(ix.flatten(place[-rank:], x.shape[-rank:]), 0)

    return [top, results[1].of(position)]


def _max_pool(rank: int, results: list[Result], x: Buffer, *geometry: Any) -> list[Buffer]:
    return _maxima(rank, results, x, partial(_slid, sliding(rank, *geometry[:4]), x.shape))


def _adaptive_max_pool(rank: int, results: list[Result], x: Buffer, _: Any) -> list[Buffer]:
    return _maxima(rank, results, x, partial(_adaptive, rank, x.shape, results[0].shape))


def _fractional_max_pool(
    rank: int, results: list[Result], x: Buffer, window: Shape, _: Any, samples: Buffer
) -> list[Buffer]:
    shape, lead = results[0].shape, x.ndim - rank

    def starts(d: int) -> Buffer:
        room, last = x.shape[lead + d] - window[d], shape[lead + d] - 1

        def element(i: Shape) -> Expr:
            # Eager rounds every step to the dtype. In two dimensions the width's sample is first.
            rounded = partial(ex.expression, dtype=x.dtype)
            sample = samples[(0, *i[:lead])[-2], i[lead - 1], 1 - d if rank == 2 else d]
            pace = rounded(rounded(room) / rounded(last))
            ends = (rounded(rounded(i[-1]) + sample), sample)
            far, near = (ex.cast(rounded(end * pace), "int64") for end in ends)
            return ex.select(ex.less(i[-1], last), far - near, room)

        found = build.compute((*shape[:lead], last + 1), "int64", element)
        return build.checked_indices(found, room + 1, wraps=False)

    tables = [starts(d) for d in range(rank)]

    def at(i: Shape) -> _Window:
        first = [ex.as_index(table[(*i[:lead], i[lead + d])]) for d, table in enumerate(tables)]
        return _Window(window, _from(first, i))

    return _maxima(rank, results, x, at)


def _spread(rank: int, result: Result, values: Buffer, indices: Buffer, how: str | None) -> Buffer:
    """Zeros, with each value at the position in its plane that `indices` gives."""
    lead, area = values.ndim - rank, ix.product(result.shape[-rank:])
    at = build.checked_indices(indices, area, wraps=False)
    flat = scattered(
        build.compute((*result.shape[:lead], area), result.dtype, lambda _: 0),
        values.shape,
        range(lead, values.ndim),
        lambda i: (*i[:lead], ex.as_index(at[i])),
        lambda i: values[i],
        how,
    )
    return build.reshaped(flat, result.shape)


def _max_pool_backward(rank: int, result: Result, grad: Buffer, *rest: Any) -> Buffer:
    return _spread(rank, result, grad, rest[-1], "sum")


def _max_unpool(rank: int, result: Result, x: Buffer, indices: Buffer, *_: Any) -> Buffer:
    return _spread(rank, result, x, indices, None)


def _divided(total: Expr, count: Ix) -> Expr:
    return ex.apply("div" if ex.is_real(total.dtype) else "trunc_div", total, count)


def _divisor(axes: Sequence[Axis], image: Shape, i: Shape, with_padding: bool, given: Any) -> Ix:
    def length(axis: Axis, size: Ix, window: Ix) -> Ix:
        start, margin = axis.place(window, 0), axis.padding if with_padding else 0
        return ix.minimum(start + axis.taps, size + margin) - ix.maximum(start, -margin)

    rank = len(axes)
    return ix.product(map(length, axes, image[-rank:], i[-rank:])) if given is None else given


def _avg_pool(rank: int, result: Result, x: Buffer, *geometry: Any) -> Buffer:
    axes = sliding(rank, *geometry[:3])

    def element(i: Shape) -> Expr:
        total = _slid(axes, x.shape, i).reduce("sum", x)
        return _divided(total, _divisor(axes, x.shape, i, *geometry[4:]))

    return result.of(element)


def _avg_pool_backward(
    rank: int, result: Result, grad: Buffer, x: Buffer, *geometry: Any
) -> Buffer:
    axes = sliding(rank, *geometry[:3])
    shares = build.compute(
        grad.shape,
        ex.computed_in(grad.dtype),
        lambda i: _divided(grad[i], _divisor(axes, x.shape, i, *geometry[4:])),
    )
    return result.of(
        lambda i: overlapping(
            axes, i[-rank:], grad.shape[-rank:], lambda at, _: shares[(*i[:-rank], *at)]
        )
    )


def _adaptive_avg_pool(rank: int, result: Result, x: Buffer, _: Any) -> Buffer:
    def element(i: Shape) -> Expr:
        window = _adaptive(rank, x.shape, result.shape, i)
        total = window.reduce("sum", x)
        return _divided(total, ix.product(window.counts or ()))

    return result.of(element)


def _adaptive_avg_pool_backward(rank: int, result: Result, grad: Buffer, x: Buffer) -> Buffer:
    def share(i: Shape) -> Expr:
        return _divided(grad[i], ix.product(_adaptive(rank, x.shape, grad.shape, i).counts or ()))

    shares = build.compute(grad.shape, ex.computed_in(grad.dtype), share)
    return result.of(lambda i: _adaptive(rank, grad.shape, x.shape, i).reduce("sum", shares))


_BY_NAME: dict[str, Callable[..., Any]] = {
    "max_pool{}d_with_indices": _max_pool,
    "max_pool{}d_with_indices_backward": _max_pool_backward,
    "adaptive_max_pool{}d": _adaptive_max_pool,
    "adaptive_max_pool{}d_backward": _max_pool_backward,
    "fractional_max_pool{}d": _fractional_max_pool,
    "fractional_max_pool{}d_backward": _max_pool_backward,
    "max_unpool{}d": _max_unpool,
    "avg_pool{}d": _avg_pool,
    "avg_pool{}d_backward": _avg_pool_backward,
    "_adaptive_avg_pool{}d": _adaptive_avg_pool,
    "_adaptive_avg_pool{}d_backward": _adaptive_avg_pool_backward,
}
for _name, _lower in _BY_NAME.items():
    for _rank in (2, 3):
        lowering(_name.format(_rank))(partial(_lower, _rank))
