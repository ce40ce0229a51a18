"""Tensors that are made from numbers."""

import math
from collections.abc import Callable
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.registry import Result, lowering


@lowering("zeros", "zeros_like", "new_zeros", "zero", "_efficientzerotensor")
@lowering(
    "empty", "empty_like", "new_empty", "empty_strided", "new_empty_strided", "empty_permuted"
)
def _zeros(result: Result, *_: Any) -> Buffer:
    return result.of(lambda _: 0)


@lowering("ones", "ones_like", "new_ones")
def _ones(result: Result, *_: Any) -> Buffer:
    return result.of(lambda _: 1)


@lowering("full", "full_like", "new_full", "fill", "scalar_tensor")
def _full(result: Result, *args: Any) -> Buffer:
    value = args[-1]
    return result.of(lambda _: value[[0] * value.ndim] if isinstance(value, Buffer) else value)


@lowering("arange")
def _arange(result: Result, *args: Any) -> Buffer:
    start, step = args[0] if len(args) > 1 else 0, args[2] if len(args) > 2 else 1
    wide = "float64" if ex.is_real(result.dtype) else "int64"
    first, stride = ex.expression(start, wide), ex.expression(step, wide)
    return result.of(lambda i: first + ex.expression(i[0], wide) * stride)


@lowering("range")
def _range(result: Result, start: Any, end: Any, step: Any = 1) -> Buffer:
    return _arange(result, start, end, step)


def _number(value: Any, dtype: str) -> Expr:
    return ex.expression(value[()] if isinstance(value, Buffer) else value, dtype)


def _between(first: Expr, last: Expr, k: Ix, steps: Ix, dtype: str) -> Expr:
    """Each half counts from its own end, so both ends are exact."""
    step = ex.cast(
        ex.cast(last - first, dtype) / ex.expression(ix.maximum(steps - 1, 1), dtype), dtype
    )
    is_early = ex.less(k, ix.maximum(steps // 2, 1))
    count = ex.cast(ex.select(is_early, ex.expression(k), k + 1 - steps), dtype)
    origin = ex.select(is_early, first, last)
    if dtype in ex.HALVES:
        return origin + ex.cast(step * count, dtype)
    return ex.apply("fma", step, count, origin)


@lowering("linspace")
def _linspace(result: Result, start: Any, end: Any, steps: Ix) -> Buffer:
    dtype = result.dtype if ex.is_real(result.dtype) else "float64"
    first, last = (ex.cast(_number(n, result.dtype), dtype) for n in (start, end))
    return result.of(lambda i: _between(first, last, i[0], steps, dtype) if steps != 1 else first)


@lowering("logspace")
def _logspace(result: Result, start: Any, end: Any, steps: Ix, base: Any) -> Buffer:
    first, last = (ex.cast(_number(n, result.dtype), "float64") for n in (start, end))
    if steps == 1:
        first = last = _number(start, "float64")
    span = ex.cast(last - first, result.dtype if ex.is_real(result.dtype) else "float64")
    step = ex.cast(span, "float64") / ix.maximum(steps - 1, 1)

    def element(i: Shape) -> Expr:
        is_early = ex.less(i[0], steps // 2)
        power = ex.select(is_early, first + step * i[0], last - step * (steps - 1 - i[0]))
        return ex.apply("pow", _number(base, "float64"), power)

    return result.of(element)


def _window(name: str, shape: Callable[..., Expr]) -> None:
    """`shape` gets the position in the window, from 0 to 1, and the operator's parameters."""

    @lowering(f"{name}_window")
    def lower(result: Result, length: Ix, periodic: bool = True, *parameters: Any) -> Buffer:
        def element(i: Shape) -> Expr:
            position = ex.expression(i[0], "float64") / (length - (not periodic))
            return ex.select(ex.less(length, 2), 1.0, shape(position, *parameters))

        return result.of(element)


def _wave(position: Expr, periods: int = 1) -> Expr:
    return ex.apply("cos", position * (2 * math.pi * periods))


_window("bartlett", lambda t: 1 - abs(2 * t - 1))
_window("blackman", lambda t: 0.42 - 0.5 * _wave(t) + 0.08 * _wave(t, 2))
_window("hamming", lambda t, alpha=0.54, beta=0.46: alpha - beta * _wave(t))
_window("hann", lambda t: 0.5 - 0.5 * _wave(t))


@lowering("eye")
def _eye(result: Result, *_: Any) -> Buffer:
    return result.of(lambda i: ex.eq(i[0], i[1]))


@lowering("_assert_async")
def _assert(result: None, holds: Buffer, message: str = "an asserted tensor is zero") -> None:
    def element(i: Any) -> ex.Expr:
        test = ex.cast(holds[i], "bool")
        return ex.check(test, test, message.replace("{}", "{ }"))

    build.require(holds.shape, "bool", element)
