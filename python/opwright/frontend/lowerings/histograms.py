"""Operators that count values in bins."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler.expr import Expr, as_index, select
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.checks import require
from opwright.frontend.lowerings.registry import Result, counter, decomposition, lowering
from opwright.frontend.lowerings.scatter import scattered
from opwright.frontend.lowerings.searching import whole


@counter("bincount.default")
def _count_bins(_: None, x: Buffer, weights: Buffer | None, least: Ix) -> Buffer:
    if x.ndim != 1 or ex.is_real(x.dtype) or (weights and weights.shape != x.shape):
        raise NotImplementedError("it needs a row of integers, with a weight for each")
    require(whole("min", x, "int64") >= 0, "bincount only supports non-negative inputs")
    return build.compute(
        (), "int64", lambda _: ex.apply("max", whole("max", x, "int64") + 1, least)
    )


@lowering("bincount")
def _bincount(result: Result, x: Buffer, weights: Buffer | None, least: Ix) -> Buffer:
    if weights and x.numel == 0:
        raise NotImplementedError("torch traces another dtype than it computes")
    at, zeros = build.checked_indices(x, result.shape[0], wraps=False), result.of(lambda _: 0)
    return scattered(
        zeros,
        x.shape,
        [0],
        lambda i: [as_index(at[i])],
        lambda i: weights[i] if weights else 1,
        "sum",
    )


def _outer_edges(x: Buffer, least: Any, most: Any) -> list[Expr]:
    given = [ex.expression(edge, "float64") for edge in (least, most)]
    is_open = ex.eq(*given) & ex.less(0, x.numel)
    low, high = (
        select(is_open, ex.cast(whole(kind, x), "float64"), edge)
        for kind, edge in zip(("min", "max"), given, strict=True)
    )
    is_range = (low <= high) & (abs(low) < math.inf) & (abs(high) < math.inf)
    require(is_range, "histc: the range is not finite, or min is above max")
    margin = ex.cast(ex.eq(low, high), "float64")
    return [ex.cast(low - margin, x.dtype), ex.cast(high + margin, x.dtype)]


@lowering("histc")
def _histc(result: Result, x: Buffer, bins: Ix, least: Any, most: Any) -> Buffer:
    low, high = _outer_edges(x, least, most)

    def rounded(value: Any) -> Expr:
        """Eager rounds after each step, and that decides the bin of a value near an edge."""
        return ex.expression(value, x.dtype)

    def place(i: Shape) -> list[Ix]:
        position = rounded(rounded(rounded(x[i] - low) * rounded(bins)) / rounded(high - low))
        inside = ex.apply("min", ex.apply("max", ex.cast(position, "int64"), 0), bins - 1)
        return [as_index(select((low <= x[i]) & (x[i] <= high), inside, bins))]

    # The last bin takes what is out of range.
    zeros = build.compute([bins + 1], "int64", lambda _: 0)
    counts = scattered(zeros, x.shape, range(x.ndim), place, lambda _: 1, "sum")
    return result.of(lambda i: counts[i])


def _even_edges(values: Tensor, bins: int, limits: Sequence[float] | None) -> Tensor:
    if limits is None and values.numel():
        low, high = values.min().double(), values.max().double()
    else:
        low, high = (values.new_full((), n, dtype=torch.float64) for n in limits or (0, 1))
    is_range = low.isfinite() & high.isfinite() & (low <= high)
    message = "histogram: the range is not finite, or min is above max"
    torch.ops.aten._assert_async.msg(is_range, message)
    margin = (low == high) / 2
    return torch.linspace(low - margin, high + margin, bins + 1, dtype=values.dtype)


def _points(x: Tensor) -> Tensor:
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


@decomposition("_histogramdd_bin_edges")
def _all_edges(x: Tensor, bins: Sequence[int], range: Any = None, **_: Any) -> list[Tensor]:
    return [
        _even_edges(_points(x)[:, d], count, range and range[2 * d : 2 * d + 2])
        for d, count in enumerate(bins)
    ]


@decomposition("_histogramdd_from_bin_tensors")
def _within_edges(
    x: Tensor, edges: Sequence[Tensor], weight: Tensor | None = None, density: bool = False
) -> Tensor:
    points, shape = _points(x), [len(row) - 1 for row in edges]
    weights = x.new_ones(len(points)) if weight is None else weight.reshape(-1)
    places, volumes = [], x.new_ones(())
    for row, values in zip(edges, points.unbind(1), strict=True):
        places.append((torch.searchsorted(row, values, right=True) - 1).clamp(0, len(row) - 2))
        weights = torch.where((row[0] <= values) & (values <= row[-1]), weights, 0)
        volumes = volumes[..., None] * row.diff()
    counts = x.new_zeros(shape).index_put(tuple(places), weights, accumulate=True)
    return counts / counts.sum() / volumes if density else counts


@decomposition("_histogramdd_from_bin_cts")
def _within_counts(x: Tensor, bins: Sequence[int], range: Any = None, **weighing: Any) -> Tensor:
    return _within_edges(x, _all_edges(x, bins, range), **weighing)


@decomposition("histogram")
def _histogram(x: Tensor, bins: Any = 100, range: Any = None, **weighing: Any) -> Any:
    edges = bins.clone() if isinstance(bins, Tensor) else _even_edges(x, bins, range)
    return _within_edges(x.reshape(x.numel(), 1), [edges], **weighing), edges
