"""Sizes and conditions: a small part of Python's syntax, parsed but never executed."""

import ast
import functools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from opwright.contract.errors import FieldError, choose_from

MAX_LENGTH = 400
_SYNTAX = (
    "use integers, names, + - * // %, comparisons, in, is None, and, or, not, "
    "`a if condition else b`, list[index], len, min, max, abs and `all(condition for item in list)`"
)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: any(item == other for other in items),
    ast.NotIn: lambda item, items: all(item != other for other in items),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"len": len, "min": min, "max": max, "abs": abs}


@dataclass(frozen=True)
class Variable:
    """What a name in an expression stands for."""

    type: str  # "int", "float", "bool", "str", "int[]", "float[]" or "Tensor"
    optional: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Expression:
    text: str
    tree: ast.expr = field(compare=False, repr=False)

    @staticmethod
    def of(tree: ast.expr) -> "Expression":
        return Expression(ast.unparse(tree), tree)

    @property
    def symbol(self) -> str | None:
        """The name, if the expression is nothing more."""
        return self.tree.id if isinstance(self.tree, ast.Name) else None

    @functools.cached_property
    def names(self) -> frozenset[str]:
        found = {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}
        own = {
            name for loop in map(as_all, ast.walk(self.tree)) if loop for name in ("all", loop[1])
        }
        return frozenset(found - own - _FUNCTIONS.keys())

    def check(self, scope: Mapping[str, Variable], wanted: str) -> None:
        """Raises FieldError unless the expression is well formed and of type `wanted`."""
        _expect(self.tree, scope, wanted)

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The value of a checked expression. Sizes may be symbolic integers."""
        return _evaluate(self.tree, values)


def parse_tree(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise FieldError(f"an expression has {len(text)} characters", f"keep it to {MAX_LENGTH}")
    try:
        return ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError):
        raise FieldError(f"`{text}` does not parse", _SYNTAX) from None


def parse_expression(text: str) -> Expression:
    return Expression.of(parse_tree(text))


def _expect(node: ast.expr, scope: Mapping[str, Variable], *wanted: str) -> str:
    found = type_of(node, scope)
    if found not in wanted:
        raise FieldError(
            f"`{ast.unparse(node)}` is of type {found}", f"write one of type {' or '.join(wanted)}"
        )
    return found


def _check_comparison(
    left: ast.expr, relation: ast.cmpop, right: ast.expr, scope: Mapping[str, Variable]
) -> None:
    variable = scope.get(left.id) if isinstance(left, ast.Name) else None
    if isinstance(relation, ast.Is | ast.IsNot):
        if not (variable and variable.optional and ast.unparse(right) == "None"):
            raise FieldError("`is` is misused", "write `name is None`, of an optional argument")
    elif isinstance(relation, ast.In | ast.NotIn):
        if not isinstance(right, ast.Tuple | ast.List) or not right.elts:
            raise FieldError("`in` is misused", "list the values, as in `C in (1, 3)`")
        for item in right.elts:
            _check_comparison(left, ast.Eq(), item, scope)
    elif variable and variable.type == "str" and isinstance(relation, ast.Eq | ast.NotEq):
        value = right.value if isinstance(right, ast.Constant) else ast.unparse(right)
        if not isinstance(right, ast.Constant) or value not in variable.choices:
            problem = f"`{ast.unparse(right)}` is no choice of `{ast.unparse(left)}`"
            raise FieldError(problem, choose_from(value, map(repr, variable.choices)))
    else:
        _expect(left, scope, "int", "float")
        _expect(right, scope, "int", "float")


def as_all(node: ast.AST) -> tuple[ast.expr, str, ast.Name] | None:
    """The condition, the item and the list of `all(condition for item in list)`."""
    match node:
        case ast.Call(ast.Name("all"), [ast.GeneratorExp(condition, [loop])], []):
            match loop:
                case ast.comprehension(ast.Name(item), ast.Name() as items, [], 0):
                    return condition, item, items
    return None


def type_of(node: ast.expr, scope: Mapping[str, Variable]) -> str:
    if loop := as_all(node):
        condition, item, items = loop
        if item in scope or not item.isascii():
            raise FieldError(f"`{item}` cannot name the items", "choose a new name, in ASCII")
        kind = _expect(items, scope, "int[]", "float[]").removesuffix("[]")
        return _expect(condition, {**scope, item: Variable(kind)}, "bool")
    match node:
        case ast.Constant(bool()):
            return "bool"
        case ast.Constant(int() | float() as value) if abs(value) < 2**63:
            return type(value).__name__
        case ast.Name(name):
            if name not in scope:
                raise FieldError(f"`{name}` is not defined", choose_from(name, scope))
            return scope[name].type
        case ast.UnaryOp(ast.USub(), operand):
            return _expect(operand, scope, "int", "float")
        case ast.UnaryOp(ast.Not(), operand):
            return _expect(operand, scope, "bool")
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right):
            kinds = [_expect(side, scope, "int", "float") for side in (left, right)]
            return "float" if "float" in kinds else "int"
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
            _expect(left, scope, "int")
            return _expect(right, scope, "int")
        case ast.BoolOp(_, operands):
            for operand in operands:
                _expect(operand, scope, "bool")
            return "bool"
        case ast.Compare(first, relations, rest):
            for left, relation, right in zip([first, *rest], relations, rest, strict=False):
                _check_comparison(left, relation, right, scope)
            return "bool"
        case ast.IfExp(condition, yes, no):
            _expect(condition, scope, "bool")
            return _expect(no, scope, _expect(yes, scope, "int", "float", "bool"))
        case ast.Subscript(ast.Name() as items, index):
            _expect(index, scope, "int")
            return _expect(items, scope, "int[]", "float[]").removesuffix("[]")
        case ast.Call(ast.Name("len"), [ast.Name() as items], []):
            _expect(items, scope, "int[]", "float[]")
            return "int"
        case ast.Call(ast.Name("abs"), [number], []):
            return _expect(number, scope, "float")
        case ast.Call(ast.Name("min" | "max"), [a, b], []):
            _expect(a, scope, "int")
            return _expect(b, scope, "int")
    raise FieldError(f"`{ast.unparse(node)}` is not supported in an expression", _SYNTAX)


def _evaluate(node: ast.expr, values: Mapping[str, Any]) -> Any:
    def inner(child: ast.expr) -> Any:
        return _evaluate(child, values)

    if loop := as_all(node):
        condition, item, numbers = loop
        return all(_evaluate(condition, {**values, item: each}) for each in inner(numbers))
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return values[name]
        case ast.Tuple(items) | ast.List(items):
            return [inner(item) for item in items]
        case ast.UnaryOp(operation, operand):
            return not inner(operand) if isinstance(operation, ast.Not) else -inner(operand)
        case ast.BinOp(left, arithmetic, right):
            return _OPERATORS[type(arithmetic)](inner(left), inner(right))
        case ast.BoolOp(logic, operands):
            return (all if isinstance(logic, ast.And) else any)(map(inner, operands))
        case ast.Compare(first, relations, rest):
            pairs = zip([first, *rest], relations, rest, strict=False)
            return all(_OPERATORS[type(how)](inner(a), inner(b)) for a, how, b in pairs)
        case ast.IfExp(condition, yes, no):
            return inner(yes if inner(condition) else no)
        case ast.Subscript(sequence, index):
            return inner(sequence)[inner(index)]
        case ast.Call(ast.Name(function), arguments):
            return _FUNCTIONS[function](*map(inner, arguments))
    raise AssertionError(f"unchecked expression: {ast.unparse(node)}")
