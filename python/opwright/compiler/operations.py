"""What an expression can compute, and its C. Each function here has torch's rules.

In a pattern, {0} is an operand, {f} the suffix of libm's float functions, {p} that of the runtime's
(f32 or f64) and {type} the operands' C type. An operation without a pattern for vectors is applied
lane by lane.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Operation:
    real: str = ""
    integer: str = ""
    boolean: str = ""
    vector: str = ""
    mask: str = ""  # for vectors of bool
    predicate: bool = False  # the result is bool, and else of the operands' dtype
    cost: int = 1  # in additions, roughly
    header: str = ""  # within opwright/routines/, if scalar.h is not enough
    source: str = ""  # C that defines what the patterns call


def _libm(name: str, operands: int = 1, *, vector: bool = False, cost: int = 20) -> Operation:
    arguments = ", ".join(f"{{{k}}}" for k in range(operands))
    on_vectors = f"ow_{name}_{{p}}({arguments})" if vector else ""
    return Operation(f"{name}{{f}}({arguments})", vector=on_vectors, cost=cost)


def _ours(name: str, operands: int = 1, *, vector: bool = False, header: str = "") -> Operation:
    """`ow_scalar_NAME` of the headers, which computes in double."""
    arguments = ", ".join(f"{{{k}}}" for k in range(operands))
    on_vectors = f"ow_{name}_{{p}}({arguments})" if vector else ""
    scalar = f"({{type}})ow_scalar_{name}({arguments})"
    return Operation(scalar, vector=on_vectors, cost=20, header=header)


def _polynomial(name: str, operands: int = 2) -> Operation:
    arguments = ", ".join(f"{{{k}}}" for k in range(operands))
    return Operation(f"ow_{name}_{{p}}({arguments})", cost=40, header="polynomials.h")


def _complex(name: str, operands: int) -> dict[str, Operation]:
    """Each part of C's complex function. complex.h is left out, since it defines `I`."""
    pairs = (f"({{type}}){{{k}}}, ({{type}}){{{k + 1}}}" for k in range(0, 2 * operands, 2))
    call = f"__builtin_c{name}{{f}}({', '.join(f'__builtin_complex({pair})' for pair in pairs)})"
    parts = {"re": "creal", "im": "cimag"}
    return {
        f"c{name}_{part}": Operation(f"__builtin_{function}{{f}}({call})", cost=60)
        for part, function in parts.items()
    }


def _arithmetic(sign: str, boolean: str) -> Operation:
    plain, logic = f"{{0}} {sign} {{1}}", f"{{0}} {boolean} {{1}}"
    return Operation(plain, f"({{type}})OW_WRAPPING({{0}}, {sign}, {{1}})", logic, plain, logic)


def _comparison(sign: str, mask: str) -> Operation:
    plain = f"{{0}} {sign} {{1}}"
    return Operation(plain, plain, plain, plain, mask, predicate=True)


def _bitwise(sign: str) -> Operation:
    plain = f"{{0}} {sign} {{1}}"
    return Operation(integer=f"({{type}})({plain})", boolean=plain, mask=plain)


def _division(name: str) -> Operation:
    arguments = "({0}, {1})"
    real = f"ow_scalar_{name}_{{p}}{arguments}"
    return Operation(real, f"({{type}})OW_INTEGER({name}, {{type}}){arguments}", cost=20)


def _extreme(name: str, boolean: str) -> Operation:
    logic, call = f"{{0}} {boolean} {{1}}", "({0}, {1})"
    integer = f"({{type}})OW_INTEGER({name}, {{type}}){call}"
    return Operation(
        f"ow_scalar_{name}_{{p}}{call}", integer, logic, f"ow_{name}_{{p}}{call}", logic
    )


_SELECT = "{0} ? {1} : {2}"
_PLAIN_LIBM = (
    "sin cos tan asin acos atan sinh cosh asinh acosh atanh exp2 log2 log10 erfc cbrt tgamma"
)
_SPECIAL = "erfcx erfinv ndtri log_ndtr digamma"
COMPLEX_FUNCTIONS = (
    *("sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)

# fused_kernels adds those of elementwise operators.
OPERATIONS: dict[str, Operation] = {
    "add": _arithmetic("+", "|"),
    "sub": _arithmetic("-", "^"),
    "mul": _arithmetic("*", "&"),
    "div": Operation("{0} / {1}", vector="{0} / {1}", cost=4),
    "neg": Operation("-{0}", "({type})OW_WRAPPING(0, -, {0})", vector="-{0}"),
    "abs": Operation(
        "fabs{f}({0})", "({type})OW_INTEGER(abs, {type})({0})", vector="ow_abs_{p}({0})"
    ),
    "floor_div": _division("floor_div"),
    "trunc_div": _division("trunc_div"),
    "remainder": _division("remainder"),
    "fmod": _division("fmod"),
    "pow": Operation("pow{f}({0}, {1})", "({type})OW_INTEGER(pow, {type})({0}, {1})", cost=30),
    "gcd": Operation(integer="({type})OW_INTEGER(gcd, {type})({0}, {1})", cost=30),
    "max": _extreme("max", "|"),
    "min": _extreme("min", "&"),
    "eq": _comparison("==", "~({0} ^ {1})"),
    "ne": _comparison("!=", "{0} ^ {1}"),
    "lt": _comparison("<", "~{0} & {1}"),
    "le": _comparison("<=", "~{0} | {1}"),
    "and": _bitwise("&"),
    "or": _bitwise("|"),
    "xor": _bitwise("^"),
    "not": Operation(integer="({type})~{0}", boolean="!{0}", mask="~{0}"),
    "shift_left": Operation(integer="({type})ow_shift_left({0}, {1}, sizeof({type}))"),
    "shift_right": Operation(integer="({type})OW_INTEGER(shift_right, {type})({0}, {1})"),
    "select": Operation(
        _SELECT, _SELECT, _SELECT, "ow_where_{p}({0}, {1}, {2})", "ow_choose_{p}({0}, {1}, {2})"
    ),
    "to_float16": Operation("ow_scalar_to_f16({0})", vector="ow_to_f16({0})"),
    "to_bfloat16": Operation("ow_scalar_to_bf16({0})", vector="ow_to_bf16({0})"),
    "fma": _libm("fma", 3, vector=True, cost=1),
    "copysign": _libm("copysign", 2, vector=True, cost=1),
    "sqrt": _libm("sqrt", vector=True, cost=4),
    "mantissa": Operation("frexp{f}({0}, &(int){{0}})", cost=10),
    "logb": _libm("logb", cost=10),
    "lgamma": _ours("lgamma"),
    **{name: _libm(name, vector=True, cost=3) for name in ("floor", "ceil", "trunc", "rint")},
    **{name: _libm(name, vector=True) for name in ("exp", "log", "tanh", "erf", "log1p", "expm1")},
    **{name: _libm(name) for name in _PLAIN_LIBM.split()},
    **{name: Operation(f"({{type}}){name}({{0}})", cost=40) for name in ("j0", "j1", "y0", "y1")},
    **{name: _ours(name, header="bessel.h") for name in ("i0e", "i1e", "k0e", "k1e", "airy_ai")},
    **{name: _ours(name, header="special.h") for name in _SPECIAL.split()},
    **{name: _ours(name, 2, header="special.h") for name in ("zeta", "igamma", "igammac")},
    **{name: _polynomial(name) for name in ("hermite_h", "hermite_he", "laguerre", "legendre")},
    **{key: part for name in COMPLEX_FUNCTIONS for key, part in _complex(name, 1).items()},
    **_complex("pow", 2),
    "chebyshev": _polynomial("chebyshev", 3),
    **{name: _libm(name, 2) for name in ("atan2", "hypot", "nextafter")},
    **{
        name: _ours(name, vector=True)
        for name in ("sigmoid", "silu", "gelu", "gelu_tanh", "normal_cdf")
    },
}

# The operation that joins two terms of a reduction.
COMBINE = {"sum": "add", "prod": "mul", "max": "max", "min": "min"}
