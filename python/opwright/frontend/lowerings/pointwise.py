"""Operators on single elements. Each is one entry: its formula, in torch's dtype for it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from opwright._torch.compat import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes
from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler.expr import Expr, Value, apply, eq, is_nan, select
from opwright.compiler.index import Index
from opwright.compiler.ir import Buffer, Shape
from opwright.frontend.lowerings.checks import require
from opwright.frontend.lowerings.registry import LOWERINGS, Result, lowering

Formula = Callable[..., Value]
_SAME_NAME = """
    sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh
    atanh erf erfc lgamma sigmoid neg copysign gcd mul
"""


def promoted(operands: Sequence[Any]) -> str:
    """The dtype in which fake tensors and numbers meet."""
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    return str(elementwise_dtypes(*operands, type_promotion_kind=kind)[1]).removeprefix("torch.")


def _elementwise(
    formula: Formula, *, compares: bool = False, rounds: bool = False
) -> Callable[..., Buffer]:
    def lower(result: Result, *args: Any, **keywords: Any) -> Buffer:
        dtype = promoted(result.given) if compares else result.dtype
        later = dtype if compares or rounds else ex.computed_in(dtype)

        def operand(value: Any, for_scalars: str, i: Shape) -> Any:
            if isinstance(value, Buffer):
                return ex.cast(build.broadcast(value, i), dtype if value.ndim else for_scalars)
            is_number = isinstance(value, int | float | Index | Expr)
            return ex.expression(value, for_scalars) if is_number else value

        def element(i: Shape) -> Value:
            operands = (operand(value, later if k else dtype, i) for k, value in enumerate(args))
            named = {k: operand(v, later, i) for k, v in keywords.items()} if rounds else keywords
            return formula(*operands, **named)

        return result.of(element)

    return lower


def entry(names: str, formula: Formula, *, compares: bool = False, rounds: bool = False) -> None:
    """Registers every overload. Tensors and positional numbers reach `formula` as expressions.

    They have the result's dtype, or if it `compares`, the one that they promote to. A scalar after
    the first operand is rounded to a half type only if the operator `rounds` or `compares`.
    """
    lowering(*names.split())(_elementwise(formula, compares=compares, rounds=rounds))


def operation(name: str) -> Formula:
    return lambda *operands: apply(name, *operands)


def like(value: Value, x: Expr) -> Expr:
    return ex.expression(value, x.dtype)


def _scaled_sum(a: Expr, b: Expr, alpha: Value) -> Expr:
    scale = like(alpha, a)
    is_unit = scale.op == "const" and abs(scale.detail) == 1 and a.dtype != "bool"
    if is_unit:
        return a + b if scale.detail == 1 else a - b
    return apply("fma", b, scale, a) if ex.is_real(a.dtype) else a + b * scale


def _divide(a: Expr, b: Expr, rounding_mode: str | None = None) -> Expr:
    return apply(f"{rounding_mode}_div" if rounding_mode else "div", a, b)


@lowering("div.Tensor_mode")
def _divide_whole(result: Result, a: Any, b: Any, *, rounding_mode: str | None) -> Buffer:
    """Unless the divisor is a scalar, eager rounds a quotient to a half type, then truncates."""
    if rounding_mode == "trunc" and result.dtype in ex.HALVES and getattr(b, "numel", 1) != 1:
        return _elementwise(lambda a, b: apply("trunc", ex.cast(a / b, result.dtype)))(result, a, b)
    return _elementwise(_divide)(result, a, b, rounding_mode=rounding_mode)


def _power(a: Expr, b: Expr) -> Value:
    """The exponents that eager has formulas for get the same ones."""
    known = b.detail if b.op == "const" else None
    if known in (0, 1, 2, 3):
        return [like(1, a), a, a * a, a * a * a][int(known)]
    if ex.is_real(a.dtype) and known in (-1, -2):
        return like(1, a) / _power(a, like(-known, a))
    return apply("pow", a, b)


@lowering("pow.Tensor_Scalar")
def _power_by_number(result: Result, x: Buffer, exponent: Any) -> Buffer:
    if isinstance(exponent, int | Index) and not ex.is_real(result.dtype):
        require(ex.less(-1, exponent), "an integer has the negative power {}", exponent)

    def element(i: Shape) -> Value:
        base = ex.cast(x[i], result.dtype)
        if exponent in (0.5, -0.5):
            return apply("sqrt", base) if exponent > 0 else 1 / apply("sqrt", base)
        return _power(base, ex.expression(exponent, result.dtype))

    return result.of(element)


def clamp(x: Expr, low: Value | None = None, high: Value | None = None) -> Expr:
    x = x if low is None else apply("max", x, low)
    return x if high is None else apply("min", x, high)


def _whole(name: str) -> Formula:
    return lambda x: apply(name, x) if ex.is_real(x.dtype) else x


def _round(x: Expr, decimals: int = 0) -> Expr:
    if not ex.is_real(x.dtype):
        return x
    scale = 10.0 ** abs(decimals)
    return apply("rint", x / scale) * scale if decimals < 0 else apply("rint", x * scale) / scale


def _sign(x: Expr) -> Expr:
    return x if x.dtype == "bool" else like(x > 0, x) - like(x < 0, x)


def _is_infinite(x: Expr) -> Value:
    return eq(abs(x), math.inf) if ex.is_real(x.dtype) else False


def _lerp(a: Expr, b: Expr, weight: Expr) -> Expr:
    is_near = abs(weight) < 0.5
    return apply("fma", select(is_near, weight, weight - 1), b - a, select(is_near, a, b))


for _name in _SAME_NAME.split():
    entry(_name, operation(_name))
for _name in ("atan2", "hypot", "remainder", "fmod"):
    entry(_name, operation(_name), rounds=True)
for _name in ("floor", "ceil", "trunc"):
    entry(_name, _whole(_name))
for _name in ("eq", "ne", "lt", "le"):
    entry(_name, operation(_name), compares=True)
for _name in ("and", "or", "xor", "not"):
    entry(f"bitwise_{_name}", operation(_name))
    entry(f"logical_{_name}", operation(_name))

entry("_neg_view", operation("neg"))
entry("add", lambda a, b, alpha=1: _scaled_sum(a, b, alpha), rounds=True)
entry("sub", lambda a, b, alpha=1: _scaled_sum(a, b, -like(alpha, a)), rounds=True)
entry("rsub", lambda a, b, alpha=1: _scaled_sum(b, a, -like(alpha, a)), rounds=True)
entry("div true_divide", _divide)
entry("floor_divide", operation("floor_div"))
entry("pow", _power, rounds=True)
entry("abs", lambda x: x if x.dtype == "bool" else abs(x))
entry("sign sgn", _sign)
entry("round", _round)
entry("frac", lambda x: x - apply("trunc", x))
entry("reciprocal", lambda x: 1 / x)
entry("rsqrt", lambda x: 1 / apply("sqrt", x))
entry("maximum clamp_min", operation("max"))
entry("minimum clamp_max", operation("min"))
entry("fmax", lambda a, b: select(is_nan(a) | (b > a), b, a))
entry("fmin", lambda a, b: select(is_nan(a) | (b < a), b, a))
entry("angle", lambda x: select(is_nan(x), x, like(x < 0, x) * math.pi))
entry("clamp", clamp)
entry("lerp", _lerp)
entry("addcmul", lambda x, a, b, value=1: x + like(value, x) * a * b)
entry("addcdiv", lambda x, a, b, value=1: x + like(value, x) * a / b)
entry("bitwise_left_shift __lshift__", operation("shift_left"))
entry("bitwise_right_shift __rshift__", operation("shift_right"))
entry("gt", lambda a, b: a > b, compares=True)
entry("ge", lambda a, b: a >= b, compares=True)
entry("isnan", is_nan, compares=True)
entry("isinf", _is_infinite, compares=True)
entry(
    "signbit", lambda x: (apply("copysign", 1, x) if ex.is_real(x.dtype) else x) < 0, compares=True
)


@lowering("frexp")
def _frexp(results: list[Result], x: Buffer) -> list[Buffer]:
    def exponent(i: Shape) -> Expr:
        power = apply("logb", x[i])
        return select(abs(power) < math.inf, power + 1, 0)

    return [results[0].of(lambda i: apply("mantissa", x[i])), results[1].of(exponent)]


@lowering("nextafter")
def _nextafter(result: Result, x: Buffer, towards: Buffer) -> Buffer:
    dtype = result.dtype

    def element(i: Shape) -> Expr:
        a, b = (ex.cast(build.broadcast(given, i), dtype) for given in (x, towards))
        if dtype not in ex.HALVES:
            return apply("nextafter", a, b)
        start = select(eq(a, 0), apply("copysign", a, b), a)
        bits = ex.make("bitcast", "int16", [start], detail=(dtype, "int16"))
        moved = select(eq(a, 0) | eq(a < b, a > 0), bits + 1, bits - 1)
        beside = ex.make("bitcast", "float32", [moved], detail=("int16", dtype))
        return select((a < b) | (a > b), beside, select(is_nan(a), a, b))

    return result.of(element)


@lowering("where.self")
def _where(result: Result, test: Buffer, yes: Buffer, no: Buffer) -> Buffer:
    def element(i: Shape) -> Expr:
        a, b = (ex.cast(build.broadcast(x, i), result.dtype) for x in (yes, no))
        return select(build.broadcast(test, i), a, b)

    return result.of(element)


@lowering("masked_fill")
def _masked_fill(result: Result, x: Buffer, mask: Buffer, value: Any) -> Buffer:
    fill = ex.expression(value[()] if isinstance(value, Buffer) else value, result.dtype)
    return result.of(lambda i: select(build.broadcast(mask, i), fill, build.broadcast(x, i)))


@lowering("detach_copy", "_lazy_clone", "_conj_physical", "_conj_copy")
@lowering("clone", "_to_copy", "lift_fresh_copy", "lift_fresh", "alias", "alias_copy", "detach")
def _same(result: Result, x: Buffer) -> Buffer:
    return x


@lowering("copy")
def _copy(result: Result, _: Buffer, source: Buffer, non_blocking: bool) -> Buffer:
    return result.of(lambda i: build.broadcast(source, i))


LOWERINGS["prims.convert_element_type"] = lambda result, x, dtype: x
