"""torch.special. The functions themselves are in special.h, bessel.h and polynomials.h."""

import math
from collections.abc import Callable

from opwright.compiler import expr as ex
from opwright.compiler.expr import Expr, Value, apply, eq, select
from opwright.compiler.ir import Buffer
from opwright.frontend.lowerings.pointwise import Formula, entry, like, operation
from opwright.frontend.lowerings.registry import Result, lowering, static

for _name in ("erfinv", "digamma", "igamma", "igammac"):
    entry(_name, operation(_name))
for _name in ("erfcx", "ndtri", "log_ndtr", "i0e", "i1e", "airy_ai"):
    entry(f"special_{_name}", operation(_name))


def _zeta(s: Value, q: Expr) -> Expr:
    """Where every term of the series is 0, eager gives NaN."""
    power = like(s, q)
    vanishes = (eq(q, math.inf) & (power > 1)) | (eq(power, math.inf) & (q > 1))
    return select(vanishes, math.nan, apply("zeta", power, q))


entry("special_zeta", _zeta)


def _polygamma(n: int, x: Expr) -> Expr:
    if n == 0:
        return apply("digamma", x)
    if n == 1:
        # Reflected in the tensor's dtype, so that it is as large near a pole as in eager.
        sine, is_low = apply("sin", x * math.pi), x < 0.5
        series = apply("zeta", 2, select(is_low, 1 - x, x))
        return select(is_low, math.pi**2 / (sine * sine) - series, series)
    factorial = like(math.factorial(n) if n <= 170 else math.inf, x)
    return (factorial if n % 2 else -factorial) * _zeta(n + 1, x)


@lowering("polygamma")
def _lower_polygamma(result: Result, n: int, x: Buffer) -> Buffer:
    return result.of(lambda i: _polygamma(static(n), ex.cast(x[i], result.dtype)))


def _oscillating(name: str) -> Formula:
    """At infinity libm has the limit, and eager NaN."""
    return lambda x: select(eq(abs(x), math.inf), math.nan, apply(name, x))


for _order in "01":
    _growing, _falling = operation(f"i{_order}e"), operation(f"k{_order}e")
    entry(
        f"{'i0' if _order == '0' else 'special_i1'} special_modified_bessel_i{_order}",
        lambda x, scaled=_growing: apply("exp", abs(x)) * scaled(x),
    )
    entry(f"special_scaled_modified_bessel_k{_order}", _falling)
    entry(
        f"special_modified_bessel_k{_order}",
        lambda x, scaled=_falling: apply("exp", -x) * scaled(x),
    )
    for _kind in "jy":
        entry(f"special_bessel_{_kind}{_order}", _oscillating(_kind + _order))

entry(
    "special_spherical_bessel_j0",
    lambda x: select(eq(abs(x), math.inf), 0, select(eq(x, 0), 1, apply("sin", x) / x)),
)


def _chebyshev(linear: Callable[[Expr], Expr]) -> Formula:
    return lambda x, n: apply("chebyshev", x, n, linear(x))


def _shifted(formula: Formula) -> Formula:
    return lambda x, n: formula(x + x - 1, n)


for _kind, _formula in {
    "t": _chebyshev(lambda x: x),
    "u": _chebyshev(lambda x: x + x),
    "v": _chebyshev(lambda x: x + x - 1),
    "w": _chebyshev(lambda x: x + x + 1),
}.items():
    entry(f"special_chebyshev_polynomial_{_kind}", _formula)
    entry(f"special_shifted_chebyshev_polynomial_{_kind}", _shifted(_formula))

entry("special_hermite_polynomial_h", operation("hermite_h"))
entry("special_hermite_polynomial_he", operation("hermite_he"))
entry("special_laguerre_polynomial_l", operation("laguerre"))
entry("special_legendre_polynomial_p", operation("legendre"))
