"""torch's symbolic numbers: as the compiler's indices, and as Python that computes them."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch

from opwright._torch import compat
from opwright._torch.compat import FloorDiv, Max, Min, Mod, PythonMod, PythonPrinter, hints_of
from opwright.compiler import index as ix
from opwright.compiler.index import Ix, Symbol

_UNKNOWN_SIZE = 64  # stands for a size that depends on data, in choices about speed
_FOLDS: list[tuple[Any, Callable[[Ix, Ix], Ix]]] = [
    (sympy.Add, operator.add),
    (sympy.Mul, operator.mul),
    (FloorDiv, operator.floordiv),
    ((Mod, PythonMod, sympy.Mod), operator.mod),
    ((Min, sympy.Min), ix.minimum),
    ((Max, sympy.Max), ix.maximum),
]


def shape_env() -> Any:
    """The ShapeEnv of the graph that is being compiled, or None."""
    context = compat.TracingContext.try_get()
    return context and context.fake_mode and context.fake_mode.shape_env


class Sizes:
    """One program's symbols. What is no polynomial becomes a symbol too, which Python computes."""

    def __init__(self) -> None:
        self.symbols: dict[sympy.Basic, Symbol] = {}
        self._known: dict[sympy.Basic, Ix] = {}

    def __call__(self, size: Any) -> Ix:
        if isinstance(size, int):
            return size
        return self._index(size.node.expr, size.node.shape_env)

    def _index(self, expr: sympy.Basic, env: Any) -> Ix:
        if expr not in self._known:
            self._known[expr] = self._converted(expr, env)
        return self._known[expr]

    def _converted(self, expr: sympy.Basic, env: Any) -> Ix:
        if expr.is_Integer or expr in (sympy.true, sympy.false):
            return int(expr if expr.is_Integer else bool(expr))
        if all(arg.is_integer for arg in expr.args):
            if isinstance(expr, sympy.Pow) and expr.exp.is_Integer and expr.exp > 0:
                return ix.product([self._index(expr.base, env)] * int(expr.exp))
            for kinds, fold in _FOLDS:
                if isinstance(expr, kinds):
                    return functools.reduce(fold, (self._index(arg, env) for arg in expr.args))
        usual, least = expr.xreplace(hints_of(env)), env.bound_sympy(expr).lower
        hint = int(usual) if usual.is_Integer else _UNKNOWN_SIZE
        # torch takes a size for at least 2, and then lets an exported program have 1.
        low = min(int(least), 1) if least.is_Integer else None
        self.symbols[expr] = Symbol(f"s{len(self.symbols)}", hint, low)
        return self.symbols[expr].index


def as_function(expr: sympy.Basic) -> tuple[Callable[..., Any], list[sympy.Symbol]]:
    """A function that computes `expr`, and its arguments."""
    symbols = sorted(expr.free_symbols, key=str)
    code = f"lambda {', '.join(map(str, symbols))}: {PythonPrinter().doprint(expr)}"
    function = eval(code, {"math": math, "torch": torch})

    def size(*values: Any) -> Any:
        return function(*values)

    return size, symbols
