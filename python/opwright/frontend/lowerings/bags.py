"""Bags of embeddings, their gradients, and the `max_norm` of a table."""

from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr, as_index, select
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.distances import norm
from opwright.frontend.lowerings.reductions import scan
from opwright.frontend.lowerings.registry import Result, lowering, static
from opwright.frontend.lowerings.scatter import scattered

_SUM, _MEAN, _MAX = range(3)


class _Bags:
    """`count` runs of the indices. The last one ends where they do."""

    def __init__(self, indices: Buffer, offsets: Buffer, count: Ix, rows: Ix, padding: Ix) -> None:
        if indices.ndim != 1 or offsets.ndim != 1:
            raise NotImplementedError("its indices or offsets are not 1-d")
        self.count, self.length, self.padding = count, indices.shape[0], padding
        self.rows = build.checked_indices(indices, rows, wraps=False)

        def edge(k: Ix) -> Expr:
            return ex.guard(ex.less(k, count), ex.cast(offsets[k], "int64"), self.length)

        def checked(i: Shape) -> Expr:
            here, most = edge(i[0]), select(ex.less(0, i[0]) | ex.less(count, 1), self.length, 0)
            fits = (here >= 0) & (here <= most) & (here <= edge(i[0] + 1))
            message = "offsets[{}] is {}; offsets must start at 0 and rise to at most {}"
            return ex.check(fits, here, message, i[0], here, self.length)

        self.edges = build.require([count + 1], "int64", checked)

    def counts(self, at: Ix) -> Expr:
        """Whether the index at a position is no padding."""
        is_unused = ix.is_nonnegative(-1 - self.padding)
        return ex.constant(True, "bool") if is_unused else ex.ne(self.rows[at], self.padding)

    def reduce(self, kind: str, bag: Ix, term: Any) -> Expr:
        start, end = (as_index(self.edges[k]) for k in (bag, bag + 1))

        def at(k: Shape) -> Expr:
            value = ex.expression(term(start + k[0]))
            return ex.guard(self.counts(start + k[0]), value, ex.identity(kind, value.dtype))

        return ex.reduce(kind, [self.length], at, [end - start if self.length != 0 else 0])

    def sizes(self) -> Buffer:
        return build.compute([self.count], "int64", lambda i: self.reduce("sum", i[0], lambda _: 1))

    def owners(self) -> Buffer:
        """The bag of each position."""
        starts = scattered(
            build.compute([self.length + 1], "int64", lambda _: 0),
            (ix.maximum(self.count - 1, 0),),
            [0],
            lambda i: [as_index(self.edges[i[0] + 1])],
            lambda _: 1,
            "sum",
        )
        return scan(starts, 0, "int64")


def _maxima(result: Result, table: Buffer, bags: _Bags) -> tuple[Buffer, Buffer]:
    """And their rows. As in eager, a NaN wins only if it comes first, and an empty bag gives 0."""

    def value(at: Ix, column: Ix) -> Expr:
        return table[as_index(bags.rows[at]), column]

    def number(at: Ix, column: Ix) -> Expr:
        found = value(at, column)
        return select(ex.is_nan(found), ex.identity("max", found.dtype), found)

    first = build.compute([bags.count], "int64", lambda i: bags.reduce("min", i[0], lambda at: at))
    top = result.of(lambda i: bags.reduce("max", i[0], lambda at: number(at, i[1])))

    def row(i: Shape) -> Expr:
        def candidate(at: Ix) -> Expr:
            leads = ex.is_nan(value(at, i[1])) & ex.eq(first[i[0]], at)
            return select(leads | ex.eq(value(at, i[1]), top[i]), at, ex.expression(bags.length))

        best = bags.reduce("min", i[0], candidate)
        return ex.guard(best < bags.length, bags.rows[as_index(best)], 0)

    rows = build.compute(result.shape, "int64", row)
    is_filled = build.compute([bags.count], "bool", lambda i: first[i] < bags.length)
    return result.of(lambda i: ex.guard(is_filled[i[0]], table[as_index(rows[i]), i[1]], 0)), rows


@lowering("_embedding_bag", "_embedding_bag_forward_only")
def _embedding_bag(
    results: list[Result], table: Buffer, indices: Buffer, offsets: Buffer, *rest: Any
) -> list[Buffer]:
    _, mode, _, weights, has_last, padding = rest
    bags = _Bags(indices, offsets, results[0].shape[0], table.shape[0], padding)
    if has_last:
        last = ex.cast(offsets[bags.count], "int64")
        message = "the last offset is {}; with include_last_offset it must be the {} of the indices"
        fits = ex.eq(last, bags.length)
        build.require((), "int64", lambda _: ex.check(fits, last, message, last, bags.length))
    sizes, owners = bags.sizes(), bags.owners()

    def total(i: Shape) -> Expr:
        def term(at: Ix) -> Expr:
            value = table[as_index(bags.rows[at]), i[1]]
            return value * weights[at] if weights else value

        found = bags.reduce("sum", i[0], term)
        size = ex.cast(ex.apply("max", sizes[i[0]], 1), found.dtype)
        return found / size if mode == _MEAN else found

    if static(mode) == _MAX:
        y, rows = _maxima(results[0], table, bags)
    else:
        y, rows = results[0].of(total), results[3].of(lambda _: 0)
    counted = results[2].of(lambda i: ex.guard(ex.less(i[0], bags.count), sizes[i], 0))
    return [y, results[1].of(lambda i: owners[i]), counted, rows]


@lowering("_embedding_bag_backward")
def _embedding_bag_backward(
    result: Result, grad: Buffer, indices: Buffer, offsets: Buffer, *rest: Any
) -> Buffer:
    _, _, maxima, count, by_frequency, mode, _, weights, padding = rest
    if by_frequency:
        raise NotImplementedError("it scales by frequency")
    bags, zeros = _Bags(indices, offsets, grad.shape[0], count, padding), result.of(lambda _: 0)
    sizes, owners = bags.sizes(), bags.owners()
    if static(mode) == _MAX:
        rows = build.checked_indices(maxima, count, wraps=False)
        return scattered(
            zeros,
            grad.shape,
            [0],
            lambda i: (as_index(rows[i]), i[1]),
            lambda i: select(sizes[i[0]] > 0, grad[i], 0),
            "sum",
        )

    def share(i: Shape) -> Expr:
        bag = as_index(owners[i[0]])
        value = grad[bag, i[1]] * weights[i[0]] if weights else grad[bag, i[1]]
        value = value / ex.cast(sizes[bag], value.dtype) if mode == _MEAN else value
        return select(bags.counts(i[0]), value, 0)

    extents = (bags.length, grad.shape[1])
    return scattered(zeros, extents, [0], lambda i: (as_index(bags.rows[i[0]]), i[1]), share, "sum")


@lowering("_embedding_bag_per_sample_weights_backward")
def _weights_backward(
    result: Result, grad: Buffer, table: Buffer, indices: Buffer, offsets: Buffer, *rest: Any
) -> Buffer:
    bags = _Bags(indices, offsets, grad.shape[0], table.shape[0], rest[-1])
    owners = bags.owners()

    def element(i: Shape) -> Expr:
        bag, row = as_index(owners[i]), as_index(bags.rows[i])
        dot = ex.reduce("sum", grad.shape[1:], lambda k: grad[(bag, *k)] * table[(row, *k)])
        return select(bags.counts(i[0]), dot, 0)

    return result.of(element)


@lowering("embedding_renorm")
def _renorm(result: Result, table: Buffer, indices: Buffer, most: float, p: float) -> Buffer:
    rows = build.checked_indices(indices, table.shape[0], wraps=True)
    is_used = scattered(
        build.compute(table.shape[:1], "bool", lambda _: False),
        rows.shape,
        range(rows.ndim),
        lambda i: [as_index(rows[i])],
        lambda _: True,
    )

    def factor(i: Shape) -> Expr:
        length = ex.cast(norm(p, table.shape[1], lambda k: table[(*i, *k)]), table.dtype)
        length, limit = ex.cast(length, "float64"), ex.expression(most, "float64")
        return ex.guard(is_used[i], select(length > limit, limit / (length + 1e-7), 1), 1)

    factors = build.compute(table.shape[:1], ex.computed_in(table.dtype), factor)
    return result.of(lambda i: table[i] * factors[i[0]])
