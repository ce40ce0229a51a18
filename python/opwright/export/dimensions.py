"""The dynamic dimensions: their names, their bounds and their values in the example."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from opwright._torch.compat import ConstantSource, PythonPrinter, ValueRanges, bound_sympy
from opwright.export import names
from opwright.export.capture import Argument, Captured
from opwright.export.errors import ExportError
from opwright.export.formulas import as_c
from opwright.frontend.sizes import as_function

_MOST_TRIED = 1 << 16  # combinations of sizes, to show that a condition always holds
_NO_BOUND = 1 << 20  # stands for a missing one, until all the other problems are known too


@dataclass(frozen=True)
class Dimension:
    name: str
    least: int
    most: int
    example: int
    size: Any  # a SymInt
    symbol: sympy.Symbol
    original: sympy.Symbol  # the program's
    why_not_one: str = ""


def expression(size: Any) -> sympy.Basic:
    return size.node.expr if hasattr(size, "node") else sympy.sympify(size)


def _sizes(argument: Argument) -> Iterator[tuple[str, sympy.Basic, int, Any]]:
    """Each size of an input: its label, its expression, its value in the example, and its Dim."""
    traced, value, dims = argument.traced, argument.value, argument.dims
    if isinstance(traced, torch.SymInt):
        yield argument.label, expression(traced), value, dims
    elif not isinstance(traced, torch.Tensor):
        return
    elif not isinstance(value, torch.Tensor) or (value.dtype, value.ndim) != (
        traced.dtype,
        traced.ndim,
    ):
        raise ExportError(
            f"the example of {argument} is no {traced.dtype} tensor of {traced.ndim} dimensions"
        )
    else:
        by_axis = dict(enumerate(dims)) if isinstance(dims, list | tuple) else dims or {}
        for d, size in enumerate(traced.shape):
            yield f"{argument.label}_dim{d}", expression(size), value.shape[d], by_axis.get(d)


class Dimensions:
    """They have a ShapeEnv of their own, so that tracing again leaves the user's program alone."""

    def __init__(self, captured: Captured) -> None:
        self.env = ShapeEnv(specialize_zero_one=True, duck_shape=False)
        self.problems: list[str] = []
        sizes = [size for argument in captured.inputs for size in _sizes(argument)]
        roots: dict[sympy.Symbol, tuple[str, int]] = {}
        for label, expr, value, dim in sorted(sizes, key=lambda size: not size[1].is_Symbol):
            if len(expr.free_symbols) == 1 and not expr.free_symbols <= roots.keys():
                (symbol,) = expr.free_symbols
                offset, slope = expr.subs(symbol, 0), expr.coeff(symbol)
                if slope.is_Integer and slope != 0:
                    # For the sizes n and n - 1, torch's symbol is n - 1, and must not be called n.
                    is_root = getattr(dim, "fn", lambda root: root)(symbol) == expr
                    name = getattr(getattr(dim, "root", dim), "__name__", None) if is_root else None
                    label += "" if expr.is_Symbol else "_root"
                    roots[symbol] = (name or label, int((value - offset) // slope))
        fields = names.fields((name for name, _ in roots.values()), "size")
        ranges = captured.program.range_constraints
        self._by_original = {
            symbol: self._create(name, symbol, roots[symbol][1], ranges[symbol])
            for symbol, name in zip(roots, fields, strict=True)
        }
        self._by_symbol = {d.symbol: d for d in self._by_original.values()}
        values = {symbol: sympy.Integer(value) for symbol, (_, value) in roots.items()}
        for label, expr, value, _ in sizes:
            if not expr.free_symbols <= values.keys():
                raise ExportError(f"{label} is {expr}, and no input's shape gives each part of it")
            if (wanted := expr.xreplace(values)) != value:
                raise ExportError(f"{label} is {value} in the example; the program takes {wanted}")
        # Tracing took a derived size, such as n - 1, for 2 or more too, and for within its range.
        self.conditions: list[sympy.Basic] = []
        for expr in dict.fromkeys(size[1] for size in sizes):
            if expr.free_symbols and not expr.is_Symbol:
                own = expr.xreplace({d.original: d.symbol for d in self})
                known = ranges.get(expr, ValueRanges.unknown_int())
                self.conditions.append(sympy.Ge(own, max(known.lower, 2)))
                self.conditions += [sympy.Le(own, known.upper)] if known.upper.is_Integer else []

    def _create(self, name: str, original: sympy.Symbol, example: int, bounds: Any) -> Dimension:
        least = max(int(bounds.lower), 1) if bounds.lower.is_Integer else 1
        most = int(bounds.upper) if bounds.upper.is_Integer else max(example, least) + _NO_BOUND
        if not bounds.upper.is_Integer:
            self.problems.append(
                f"the dimension {name} has no upper bound. Give it one: Dim({name!r}, max=...)"
            )
        if not least <= example <= most:
            raise ExportError(f"{name} is {example} in the example; supported: {least} to {most}")
        # torch reasons as if a dynamic size were at least 2.
        hint = max(example, 2)
        symbol = self.env.create_symbol(hint, ConstantSource(name), DimDynamic.DYNAMIC)
        self.env.constrain_symbol_range(symbol, max(least, 2), max(most, 2))
        size = self.env.create_symintnode(symbol, hint=hint)
        return Dimension(name, least, most, example, size, symbol, original)

    def __iter__(self) -> Iterator[Dimension]:
        return iter(self._by_symbol.values())

    @property
    def symbols(self) -> set[sympy.Symbol]:
        return set(self._by_symbol)

    def exclude_one(self, dimension: Dimension, why: str) -> None:
        if dimension.example == 1:
            raise ExportError(
                f"{dimension.name} is 1 in the example; supported: 2 to {dimension.most}, "
                f"since {why}"
            )
        self._by_symbol[dimension.symbol] = replace(dimension, least=2, why_not_one=why)

    def adopt(self, size: Any) -> Any:
        """One of the program's sizes, in this ShapeEnv."""
        function, symbols = as_function(expression(size))
        return function(*(self._by_original[symbol].size for symbol in symbols))

    def value(self, size: Any, /, **changes: int) -> Any:
        """In the example, but for the named dimensions."""
        if isinstance(size, int):
            return size
        function, symbols = as_function(expression(size))
        dimensions = map(self._by_symbol.__getitem__, symbols)
        return function(*(changes.get(d.name, d.example) for d in dimensions))

    def bounds(self, expr: sympy.Basic) -> tuple[int, int]:
        found = bound_sympy(
            expr, {s: ValueRanges(d.least, d.most) for s, d in self._by_symbol.items()}
        )
        if found.is_bool:
            return 0, 1
        if not (found.lower.is_Integer and found.upper.is_Integer):
            raise ExportError(f"the model has the size {self.text(expr)}, which has no known bound")
        return int(found.lower), int(found.upper)

    def may_fail(self, conditions: Iterable[sympy.Basic]) -> Iterator[sympy.Basic]:
        for condition in dict.fromkeys(conditions):
            holds, symbols = as_function(condition)
            ranges = [range(d.least, d.most + 1) for d in map(self._by_symbol.__getitem__, symbols)]
            is_small = math.prod(map(len, ranges)) <= _MOST_TRIED
            try:
                if is_small and all(itertools.starmap(holds, itertools.product(*ranges))):
                    continue
            except ArithmeticError:
                pass
            yield condition

    def code(self, expr: sympy.Basic) -> str:
        return as_c(expr, {symbol: f"sizes->{d.name}" for symbol, d in self._by_symbol.items()})

    def text(self, expr: sympy.Basic) -> str:
        named = {s: sympy.Symbol(d.name, **s.assumptions0) for s, d in self._by_symbol.items()}
        return str(PythonPrinter().doprint(expr.xreplace(named)))
