"""Complex tensors and numbers, as pairs of real ones. The passes see only those."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opwright.compiler import build
from opwright.compiler import expr as ex
from opwright.compiler.expr import Expr, Value
from opwright.compiler.ir import Buffer, Shape


@dataclass(frozen=True)
class Number:
    """Both parts have one dtype."""

    re: Expr
    im: Expr

    def __add__(self, other: Number) -> Number:
        return Number(self.re + other.re, self.im + other.im)

    def __sub__(self, other: Number) -> Number:
        return Number(self.re - other.re, self.im - other.im)

    def __mul__(self, other: Number) -> Number:
        a, b, c, d = self.re, self.im, other.re, other.im
        return Number(a * c - b * d, a * d + b * c)

    def __truediv__(self, other: Number) -> Number:
        """Smith's method, which squares nothing. Zero divides each part, as in eager."""
        is_wide = abs(other.re) >= abs(other.im)
        a, b = ex.select(is_wide, self.re, self.im), ex.select(is_wide, self.im, -self.re)
        c, d = ex.select(is_wide, other.re, other.im), ex.select(is_wide, other.im, -other.re)
        ratio = d / c
        scale = 1 / (c + d * ratio)
        quotient = Number((a + b * ratio) * scale, (b - a * ratio) * scale)
        return select(other.is_nonzero, quotient, self.each(lambda part: part / abs(c)))

    def __abs__(self) -> Expr:
        """A power of two keeps the squares in range. Unlike libm's hypot, this is vectorised."""
        limit = 2.0 ** (400 if self.re.dtype == "float64" else 50)
        a, b = abs(self.re), abs(self.im)
        is_large, is_small = (a > limit) | (b > limit), (a < 1 / limit) & (b < 1 / limit)

        def scale(power: int) -> Expr:
            down, up, one = (ex.constant(limit ** (k * power), a.dtype) for k in (-1.5, 2, 0))
            return ex.select(is_large, down, ex.select(is_small, up, one))

        x, y = a * scale(1), b * scale(1)
        length = ex.apply("sqrt", ex.apply("fma", x, x, y * y)) * scale(-1)
        return ex.select(ex.eq(a, float("inf")), a, ex.select(ex.eq(b, float("inf")), b, length))

    @property
    def is_nonzero(self) -> Expr:
        return ex.ne(self.re, 0) | ex.ne(self.im, 0)

    def each(self, function: Callable[[Expr], Expr]) -> Number:
        return Number(function(self.re), function(self.im))

    def like(self, value: Any) -> Number:
        return number(value, self.re.dtype)


@dataclass(frozen=True, eq=False)
class Complex:
    """Its parts fuse with their neighbours as any tensor does."""

    re: Buffer
    im: Buffer

    @property
    def shape(self) -> Shape:
        return self.re.shape

    def each(self, function: Callable[[Buffer], Buffer]) -> Complex:
        return Complex(function(self.re), function(self.im))


def select(condition: Value, yes: Number, no: Number) -> Number:
    return Number(ex.select(condition, yes.re, no.re), ex.select(condition, yes.im, no.im))


def parts(value: Any) -> tuple[Any, Any]:
    """Of a tensor or a number, which may be real."""
    if isinstance(value, Complex):
        return value.re, value.im
    if isinstance(value, complex):
        return value.real, value.imag
    return value, build.like(value, lambda _: 0) if isinstance(value, Buffer) else 0


def number(value: Any, dtype: str) -> Number:
    return Number(*(ex.expression(part, dtype) for part in parts(value)))


def compute(shape: Shape, dtype: str, element: Callable[[Shape], Number]) -> Complex:
    re = build.compute(shape, dtype, lambda i: element(i).re)
    return Complex(re, build.compute(shape, dtype, lambda i: element(i).im))


def conjugate(z: Complex) -> Complex:
    return Complex(z.re, build.like(z.im, lambda i: -z.im[i]))


def from_pairs(x: Buffer) -> Complex:
    """The last dimension of `x` has the two parts."""
    return compute(x.shape[:-1], x.dtype, lambda i: Number(x[(*i, 0)], x[(*i, 1)]))


def as_pairs(z: Complex) -> Buffer:
    def element(i: Shape) -> Expr:
        return ex.select(ex.less(i[-1], 1), z.re[i[:-1]], z.im[i[:-1]])

    return build.compute((*z.shape, 2), z.re.dtype, element)
