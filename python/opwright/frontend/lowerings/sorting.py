"""Operators that order or select along a dimension.

A routine finds the positions alone. The values are gathered by a map, which fuses with its readers.
"""

import math
from functools import partial
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer
from opwright.frontend.lowerings.checks import require
from opwright.frontend.lowerings.indexing import extent
from opwright.frontend.lowerings.registry import Result, dim_of, lowering, with_item
from opwright.frontend.lowerings.views import padded

_COST = 32  # of ordering one element, in additions
_RADIX_SORTED = 1 << 15  # from this length eager sorts one row of integers stably, unasked


def comparable(x: Buffer) -> Buffer:
    """In a dtype that C can compare."""
    return build.converted(x, ex.computed_in(x.dtype))


def _positions(
    name: str, x: Buffer, dim: int, length: Ix, sizes: dict[str, Ix], **options: Any
) -> Buffer:
    """The routine gives `length` positions for each row along `dim`."""
    if not x.ndim or x.numel == 0 or length == 0:
        return build.compute(with_item(x.shape, dim, length), "int64", lambda _: 0)
    order = [*(d for d in range(x.ndim) if d != dim), dim]
    rows = comparable(build.permuted(x, order))
    *outer, n = rows.shape
    found = build.fresh([*outer, length], "int64")
    work: dict[str, Any] = {"count": ix.product(outer), "cost": n * _COST}
    build.routine(
        name, {"x": rows}, {"positions": found}, sizes={"n": n, **sizes}, **work, **options
    )
    return build.permuted(found, [order.index(d) for d in range(x.ndim)])


def _gathered(x: Buffer, dim: int, positions: Buffer) -> Buffer:
    return build.compute(
        positions.shape, x.dtype, lambda i: x[with_item(i, dim, ex.as_index(positions[i]))]
    )


def _with_values(results: list[Result], x: Buffer, dim: int, at: Buffer) -> list[Buffer]:
    return [build.reshaped(part, results[0].shape) for part in (_gathered(x, dim, at), at)]


def _order(x: Buffer, dim: int, descending: bool, stable_from: int | None) -> Buffer:
    options = {"descending": descending, "stable_from": stable_from}
    return _positions("sort", x, dim, extent(x, dim), {"width": 1}, **options)


def in_order(x: Buffer, descending: bool) -> Buffer:
    """Each row, sorted stably."""
    return _gathered(x, x.ndim - 1, _order(x, x.ndim - 1, descending, 0))


@lowering("sort.default", "sort.stable")
def _sort(
    results: list[Result], x: Buffer, dim: int, descending: bool, stable: bool | None = None
) -> list[Buffer]:
    d = dim_of(dim, x)
    may_count = x.ndim == 1 and not descending and not ex.is_real(x.dtype) and x.dtype != "bool"
    stable_from = 0 if stable else _RADIX_SORTED if may_count else None
    return _with_values(results, x, d, _order(x, d, descending, stable_from))


def _require_rank(k: Ix, least: int, n: Ix) -> None:
    """Tracing may not have compared sizes that are known only at run time."""
    require(ex.less(least - 1, k) & ex.less(k, n + 1), "k is {}, and there are {} elements", k, n)


@lowering("topk.default")
def _topk(
    results: list[Result], x: Buffer, k: Ix, dim: int, largest: bool, is_sorted: bool
) -> list[Buffer]:
    d = dim_of(dim, x)
    _require_rank(k, 0, extent(x, d))
    found = _positions("topk", x, d, k, {"k": k}, largest=largest, is_sorted=is_sorted)
    return _with_values(results, x, d, found)


def _pick(rule: str, x: Buffer, dim: int, k: Ix = 1) -> Buffer:
    _require_rank(k, 1, extent(x, dim))
    return _positions("pick", x, dim, 1, {"k": k}, rule=rule)


@lowering("kthvalue.default")
def _kthvalue(results: list[Result], x: Buffer, k: Ix, dim: int, keepdim: bool) -> list[Buffer]:
    d = dim_of(dim, x)
    return _with_values(results, x, d, _pick("kthvalue", x, d, k))


def _along(rule: str, results: list[Result], x: Buffer, dim: int, keepdim: bool) -> list[Buffer]:
    d = dim_of(dim, x)
    return _with_values(results, x, d, _pick(rule, x, d))


def _of_all(rule: str, result: Result, x: Buffer) -> Buffer:
    """Of no elements it is NaN."""
    given, nan = build.reshaped(x, [x.numel]), ex.constant(math.nan, "float32")
    flat = build.compute([ix.maximum(x.numel, 1)], x.dtype, lambda i: padded(given, i, nan))
    return _with_values([result], flat, 0, _pick(rule, flat, 0))[0]


lowering("mode.default")(partial(_along, "mode"))
for _rule in ("median", "nanmedian"):
    lowering(f"{_rule}.dim")(partial(_along, _rule))
    lowering(f"{_rule}.default")(partial(_of_all, _rule))
