"""torch's symbolic numbers, as C."""

import functools
from collections.abc import Mapping

import sympy  # type: ignore[import-untyped]

from opwright.compiler.emit import text
from opwright.export.errors import ExportError

# By the name of the class. One with two places also folds more arguments.
_FORMS = {
    "Add": "({} + {})",
    "Mul": "({} * {})",
    "And": "({} && {})",
    "Or": "({} || {})",
    "Not": "(!{})",
    "Equality": "({} == {})",
    "Unequality": "({} != {})",
    "LessThan": "({} <= {})",
    "GreaterThan": "({} >= {})",
    "StrictLessThan": "({} < {})",
    "StrictGreaterThan": "({} > {})",
    "Identity": "{}",
    "ToFloat": "((double){})",
    "TruncToFloat": "trunc({})",
    "TruncToInt": "((int64_t){})",
    "RoundToInt": "((int64_t)rint({}))",
    **dict.fromkeys(["FloorToInt", "floor"], "((int64_t)floor({}))"),
    **dict.fromkeys(["CeilToInt", "ceiling"], "((int64_t)ceil({}))"),
    **dict.fromkeys(["FloorDiv", "CleanDiv"], "ow_quotient({}, {})"),
    **dict.fromkeys(["Mod", "PythonMod"], "({0} - {1} * ow_quotient({0}, {1}))"),
    **dict.fromkeys(["IntTrueDiv", "FloatTrueDiv"], "((double){} / {})"),
    **dict.fromkeys(["Pow", "FloatPow", "PowByNatural"], "pow({}, {})"),
    **{f"OpaqueUnaryFn_{name}": name + "({})" for name in ("sqrt", "exp", "log", "log2")},
    "Min": "fmin({}, {})",
    "Max": "fmax({}, {})",
    "Abs": "fabs({})",
}
_OF_INTEGERS = {
    "Min": "ow_min_i64({}, {})",
    "Max": "ow_max_i64({}, {})",
    "Abs": "ow_max_i64({0}, -{0})",
    **dict.fromkeys(["Pow", "PowByNatural"], "llround(pow({}, {}))"),
}


def as_c(expr: sympy.Basic, variables: Mapping[sympy.Symbol, str]) -> str:
    """It can be an operand as it is."""
    if expr in variables:
        return variables[expr]
    if expr is sympy.true or expr is sympy.false:
        return str(int(bool(expr)))
    if expr.is_Number:
        number = str(expr) if expr.is_Integer else text.number(float(expr), "float64")
        return f"({number})" if expr < 0 else number
    kind = type(expr).__name__
    if kind == "Piecewise":
        cases = (f"{as_c(test, variables)} ? {as_c(value, variables)}" for value, test in expr.args)
        return f"({' : '.join(cases)} : 0)"
    form = (expr.is_integer and _OF_INTEGERS.get(kind)) or _FORMS.get(kind)
    if not form:
        raise ExportError(f"the model computes {expr} from its sizes, and {kind} has no form in C")
    first, *others = (as_c(arg, variables) for arg in expr.args)
    return functools.reduce(form.format, others, first) if others else form.format(first)
