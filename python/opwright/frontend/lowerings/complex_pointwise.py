"""Operators on single complex elements."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from opwright.compiler import build, complexes
from opwright.compiler import expr as ex
from opwright.compiler.complexes import Complex, Number
from opwright.compiler.expr import Expr, apply
from opwright.compiler.ir import Buffer, Shape
from opwright.compiler.operations import COMPLEX_FUNCTIONS
from opwright.frontend.lowerings.pointwise import promoted
from opwright.frontend.lowerings.registry import Result, complex_lowering

Formula = Callable[..., Number | Expr]
_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


def _elementwise(formula: Formula, result: Result, *args: Any, **keywords: Any) -> Any:
    """All operands reach `formula` as complex numbers of one dtype."""
    dtype = result.dtype if result.is_complex else _PARTS[promoted(result.given)]

    def operand(value: Any, i: Shape) -> Number:
        if not isinstance(value, Buffer | Complex):
            return complexes.number(value, dtype)
        return Number(*(ex.cast(build.broadcast(x, i), dtype) for x in complexes.parts(value)))

    def element(i: Shape) -> Any:
        named = {name: operand(value, i) for name, value in keywords.items()}
        return formula(*(operand(value, i) for value in args), **named)

    if result.is_complex:
        return complexes.compute(result.shape, dtype, element)
    return result.of(element)


def _entry(names: str, formula: Formula) -> None:
    complex_lowering(*names.split())(partial(_elementwise, formula))


def _libm(name: str, *operands: Number) -> Number:
    given = [part for z in operands for part in (z.re, z.im)]
    return Number(apply(f"c{name}_re", *given), apply(f"c{name}_im", *given))


def _known(z: Number) -> complex | None:
    return complex(z.re.detail, z.im.detail) if z.re.op == z.im.op == "const" else None


def _scaled(z: Number, alpha: Number) -> Number:
    return z if _known(alpha) == 1 else z * alpha


def _power(z: Number, exponent: Number) -> Number:
    """The exponents that eager has formulas for get the same ones."""
    known = _known(exponent)
    if known in (0, 1, 2, 3):
        return [z.like(1), z, z * z, z * z * z][int(known.real)]
    if known in (-0.5, -1, -2):
        return z.like(1) / _power(z, z.like(-known))
    return _libm("sqrt", z) if known == 0.5 else _libm("pow", z, exponent)


def _expm1(z: Number) -> Number:
    half = apply("sin", z.im / 2)
    re = apply("expm1", z.re) * apply("cos", z.im) - 2 * half * half
    return Number(re, apply("exp", z.re) * apply("sin", z.im))


def _log1p(z: Number) -> Number:
    far = _libm("log", Number(z.re + 1, z.im))
    near = apply("log1p", z.re * (z.re + 2) + z.im * z.im) / 2
    return Number(ex.select(abs(z) < 0.5, near, far.re), far.im)


def _sign(z: Number) -> Number:
    return complexes.select(z.is_nonzero, z.each(lambda part: part / abs(z)), z.like(0))


def _equal(a: Number, b: Number) -> Expr:
    return ex.eq(a.re, b.re) & ex.eq(a.im, b.im)


for _name in COMPLEX_FUNCTIONS:
    _entry(_name, partial(_libm, _name))

_entry("add", lambda a, b, alpha: a + _scaled(b, alpha))
_entry("sub", lambda a, b, alpha: a - _scaled(b, alpha))
_entry("rsub", lambda a, b, alpha: b - _scaled(a, alpha))
_entry("mul", lambda a, b: a * b)
_entry("div.Tensor div.Scalar true_divide", lambda a, b: a / b)
_entry("reciprocal", lambda z: z.like(1) / z)
_entry("rsqrt", lambda z: z.like(1) / _libm("sqrt", z))
_entry("pow", _power)
_entry("exp2", lambda z: _libm("exp", z.each(lambda part: part * math.log(2))))
_entry("expm1", _expm1)
_entry("log2", lambda z: _libm("log", z).each(lambda part: part / math.log(2)))
_entry("log10", lambda z: _libm("log", z).each(lambda part: part / math.log(10)))
_entry("log1p", _log1p)
_entry("sigmoid", lambda z: z.like(1) / (z.like(1) + _libm("exp", z.each(Expr.__neg__))))
_entry("abs", abs)
_entry("angle", lambda z: apply("atan2", z.im, z.re))
_entry("sgn", _sign)
_entry("eq", _equal)
_entry("ne", lambda a, b: ~_equal(a, b))
_entry("isnan", lambda z: ex.is_nan(z.re) | ex.is_nan(z.im))
_entry("logical_not", lambda z: ~z.is_nonzero)
_entry("logical_and", lambda a, b: a.is_nonzero & b.is_nonzero)
_entry("logical_or", lambda a, b: a.is_nonzero | b.is_nonzero)
_entry("logical_xor", lambda a, b: a.is_nonzero ^ b.is_nonzero)


def _of_reals(formula: Formula, result: Result, a: Buffer, b: Buffer) -> Complex:
    if a.dtype != b.dtype:
        raise NotImplementedError("its operands differ in dtype")
    return _elementwise(lambda a, b: formula(a.re, b.re), result, a, b)


def _polar(length: Expr, angle: Expr) -> Number:
    return Number(length * apply("cos", angle), length * apply("sin", angle))


complex_lowering("complex")(partial(_of_reals, Number))
complex_lowering("polar")(partial(_of_reals, _polar))
