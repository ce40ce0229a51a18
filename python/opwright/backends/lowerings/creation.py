"""Tensors that are made from numbers."""

from typing import Any

from opwright.backends.lowerings.registry import Result, lowering
from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler.ir import Buffer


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


@lowering("eye")
def _eye(result: Result, *_: Any) -> Buffer:
    return result.of(lambda i: ex.eq(i[0], i[1]))


@lowering("_assert_async.msg")
def _assert(result: None, holds: Buffer, message: str) -> None:
    def element(i: Any) -> ex.Expr:
        test = ex.cast(holds[i], "bool")
        return ex.check(test, test, message.replace("{}", "{ }"))

    build.require(holds.shape, "bool", element)
