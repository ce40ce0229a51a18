"""Scalar expressions. Equal ones are one object, so `is` compares them and `eq` builds a test.

No expression has a half type: it is a float32 that has been rounded to one.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from opwright.compiler import index as ix
from opwright.compiler.index import Index, Ix, Var
from opwright.compiler.operations import OPERATIONS
from opwright.contract.dtypes import DTYPES
from opwright.contract.dtypes import HALVES as HALVES

_LARGEST_FACTORS = {0: 2**24, 1: 2**24, 2: 2**8}  # of a position's terms, by their degree
_known: weakref.WeakValueDictionary[Any, Expr] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Reduction:
    kind: str
    variables: tuple[Var, ...]


def _operator(name: str, swapped: bool = False) -> Callable[[Expr, Value], Expr]:
    return lambda a, b: apply(name, b, a) if swapped else apply(name, a, b)


class Expr:
    """One of OPERATIONS on `args`, or one of these:

    const    `detail` is the value
    index    the int64 value of `indices[0]`
    below    whether `indices[0]` is negative
    load     the element of the buffer `detail` at `indices`
    cast     `args[0]`, converted; "bitcast" keeps its bits
    guard    as "select", but only the chosen operand is evaluated
    reduce   `args[0]` over the variables of `detail`, each below its entry in `indices`
    check    `args[1]` if `args[0]`; else an error, (status, message), that shows the other `args`
    """

    __slots__ = ("__weakref__", "args", "detail", "dtype", "free", "indices", "op")
    op: str
    dtype: str
    args: tuple[Expr, ...]
    indices: tuple[Ix, ...]
    detail: Any
    free: frozenset[Var]

    def __bool__(self) -> bool:
        raise TypeError("the value of an expression is known only at run time")

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lt__, __gt__ = _operator("lt"), _operator("lt", True)
    __le__, __ge__ = _operator("le"), _operator("le", True)

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __invert__(self) -> Expr:
        return apply("not", self)

    def __abs__(self) -> Expr:
        return apply("abs", self)


Value: TypeAlias = Expr | Index | float


def make(
    op: str, dtype: str, args: Sequence[Expr] = (), indices: Sequence[Ix] = (), detail: Any = None
) -> Expr:
    """The node itself, with no simplification."""
    args, indices = tuple(args), tuple(indices)
    # repr tells 0.0 from -0.0, and makes NaN equal to itself.
    key = (op, dtype, args, indices, repr(detail) if op == "const" else detail)
    node = _known.get(key)
    if node is None:
        node = _known[key] = Expr()
        node.op, node.dtype, node.args, node.indices, node.detail = op, dtype, args, indices, detail
        node.free = frozenset().union(*(a.free for a in args), *map(ix.free, indices))
        if op == "reduce":
            node.free -= set(detail.variables)
    return node


def is_real(dtype: str) -> bool:
    return DTYPES[dtype].floating


def computed_in(dtype: str) -> str:
    return "float32" if dtype in HALVES else dtype


def constant(value: float, dtype: str) -> Expr:
    """Integers wrap around."""
    if dtype in HALVES:
        return cast(constant(value, "float32"), dtype)
    if dtype == "bool":
        return make("const", dtype, detail=bool(value))
    if is_real(dtype):
        with np.errstate(over="ignore"):
            return make("const", dtype, detail=float(np.dtype(dtype).type(value)))
    if not isinstance(value, int) and not abs(value) < 2**31:
        return make("cast", dtype, [constant(value, "float64")])
    span = 1 << DTYPES[dtype].bits
    least = 0 if dtype.startswith("u") else -span // 2
    return make("const", dtype, detail=(int(value) - least) % span + least)


def expression(value: Value, dtype: str | None = None) -> Expr:
    """`value` in `dtype`. Without one, numbers are bool, int64 or float64."""
    if isinstance(value, Index):
        atom, *others = (a for monomial in value.terms for a in monomial)
        is_bare = not others and isinstance(atom, ix.Computed) and value == atom.index
        value = atom.value if is_bare else make("index", "int64", indices=[value])  # type: ignore[attr-defined]
    if isinstance(value, Expr):
        return cast(value, dtype or value.dtype)
    return constant(value, dtype or {bool: "bool", int: "int64"}.get(type(value), "float64"))


def as_index(value: Expr) -> Ix:
    """An integer expression as a position. It must be in range: see build.checked_indices."""
    value = cast(value, "int64")
    known = _known_index(value)
    return ix.computed(value) if known is None else known


def _known_index(value: Expr) -> Ix | None:
    """Large numbers are left out, since a polynomial does not wrap around."""
    if value.dtype != "int64" or value.op not in ("const", "index"):
        return None
    index = value.detail if value.op == "const" else value.indices[0]
    small = all(abs(c) < _LARGEST_FACTORS.get(len(m), 0) for m, c in ix.terms(index).items())
    return index if small else None


def cast(x: Expr, dtype: str) -> Expr:
    if dtype in HALVES:
        x = cast(x, "float32")
        is_rounded = x.op == f"to_{dtype}" or (x.op == "load" and x.detail.dtype == dtype)
        return x if is_rounded else make(f"to_{dtype}", "float32", [x])
    if x.dtype == dtype:
        return x
    if x.op == "const":
        return constant(x.detail, dtype)
    return apply("ne", x, 0) if dtype == "bool" else make("cast", dtype, [x])


def less(a: Ix, b: Ix) -> Expr:
    if ix.is_nonnegative(a - b):
        return constant(False, "bool")
    if ix.is_nonnegative(b - a - 1):
        return constant(True, "bool")
    return make("below", "bool", indices=[a - b])


def within(index: Ix, extent: Ix) -> Expr:
    return less(-1, index) & less(index, extent)


def _alike(values: Sequence[Value]) -> list[Expr]:
    """Numbers and indices take the dtype of the expressions among them."""
    dtypes = {value.dtype for value in values if isinstance(value, Expr)}
    if len(dtypes) > 1:
        raise TypeError(f"operands of {' and '.join(sorted(dtypes))} need a cast")
    dtype = dtypes.pop() if dtypes else None
    if dtype is None and any(isinstance(value, float) for value in values):
        dtype = "float64"
    return [expression(value, dtype) for value in values]


_ON_INDICES: dict[str, Callable[[Ix, Ix], Expr]] = {
    "add": lambda a, b: expression(a + b),
    "sub": lambda a, b: expression(a - b),
    "mul": lambda a, b: expression(a * b),
    "lt": less,
    "le": lambda a, b: less(a, b + 1),
    "eq": lambda a, b: less(a, b + 1) & less(b, a + 1),
    "ne": lambda a, b: less(a, b) | less(b, a),
}


def _simplified(name: str, args: list[Expr]) -> Expr | None:
    """Only rewrites that keep every bit: `x * 0` and `x + 0.0` are not among them."""
    if name == "not" and args[0].dtype == "bool":
        if args[0].op == "below":
            return less(-1, args[0].indices[0])
        return constant(not args[0].detail, "bool") if args[0].op == "const" else None
    if len(args) != 2:
        return None
    first, second = map(_known_index, args)
    if first is not None and second is not None and name in _ON_INDICES:
        return _ON_INDICES[name](first, second)
    for known, other in (args[::-1], args):
        if known.op != "const":
            continue
        if name in ("and", "or") and known.dtype == "bool":
            return other if known.detail == (name == "and") else known
        if known.detail == 1 and (name == "mul" or (name == "div" and known is args[1])):
            return other
    return None


def apply(name: str, *values: Value) -> Expr:
    """One of OPERATIONS. Raises NotImplementedError if it does not take the operands' dtype."""
    if name == "select":
        return select(*values)
    args, operation = _alike(values), OPERATIONS[name]
    dtype = args[0].dtype
    for_others = operation.boolean if dtype == "bool" else operation.integer
    if not (operation.real if is_real(dtype) else for_others):
        raise NotImplementedError(f"there is no {name} for {dtype}")
    simpler = _simplified(name, args)
    if simpler is not None:
        return simpler
    return make(name, "bool" if operation.predicate else dtype, args)


def _choice(op: str, condition: Value, yes: Value, no: Value) -> Expr:
    test, (a, b) = expression(condition, "bool"), _alike([yes, no])
    if test.op == "const" or a is b:
        return a if a is b or test.detail else b
    return make(op, a.dtype, [test, a, b])


def select(condition: Value, yes: Value, no: Value) -> Expr:
    """Both operands are evaluated, so their loads must be in range. Else use `guard`."""
    return _choice("select", condition, yes, no)


def guard(condition: Value, yes: Value, no: Value) -> Expr:
    return _choice("guard", condition, yes, no)


def eq(a: Value, b: Value) -> Expr:
    return apply("eq", a, b)


def ne(a: Value, b: Value) -> Expr:
    return apply("ne", a, b)


def is_nan(x: Expr) -> Expr:
    return ne(x, x) if is_real(x.dtype) else constant(False, "bool")


def is_finite(x: Expr) -> Expr:
    return abs(x) < math.inf


def check(
    holds: Expr, value: Expr, message: str, *shown: Value, status: str = "OW_RUNTIME_ERROR"
) -> Expr:
    """`value`, or an error. Each {} of `message` shows one integer. See also build.require."""
    if holds.op == "const" and holds.detail:
        return value
    numbers = [expression(number, "int64") for number in shown]
    return make("check", value.dtype, [holds, value, *numbers], detail=(status, message))


def identity(kind: str, dtype: str) -> Expr:
    """What a reduction starts from."""
    if kind in ("sum", "prod"):
        return constant(kind == "prod", dtype)
    if is_real(dtype):
        return constant(-math.inf if kind.endswith("max") else math.inf, dtype)
    least = 0 if dtype.startswith(("u", "bool")) else -(1 << DTYPES[dtype].bits - 1)
    return constant(least if kind.endswith("max") else least - 1, dtype)


def reduce(
    kind: str,
    extents: Sequence[Ix],
    term: Callable[[tuple[Ix, ...]], Value],
    counts: Sequence[Ix] | None = None,
) -> Expr:
    """The "sum", "prod", "max", "min", "argmax" or "argmin" over every position in `extents`.

    "max" and "min" pass NaN on. "argmax" and "argmin" give the row-major position of the first
    extreme, or of the first NaN. `counts`, which may vary, end the loops before their `extents`.
    """
    loops = [
        None if extent == 1 and count == 1 else (Var(extent), count)
        for extent, count in zip(extents, counts or extents, strict=True)
    ]
    value = expression(term(tuple(loop[0].index if loop else 0 for loop in loops)))
    kept = [loop for loop in loops if loop]
    if not kept or any(count == 0 for _, count in kept):
        alone = identity(kind, value.dtype) if kept else value
        return constant(0, "int64") if kind.startswith("arg") else alone
    dtype = "int64" if kind.startswith("arg") else value.dtype
    variables, limits = zip(*kept, strict=True)
    return make("reduce", dtype, [value], limits, Reduction(kind, variables))
