"""The algebra of sizes, for contracts and module files: equal sizes have one normal form.

A module file writes its dimensions in + - * //, a part of what expression.py reads.
"""

import ast
import re
from collections import Counter
from collections.abc import Mapping

from opwright.contract.errors import FieldError
from opwright.contract.expression import Expression, Variable, parse_tree
from opwright.contract.text import quoted

Shape = tuple[Expression, ...]
# A sum of products. A factor is a symbol, or the text of what does not multiply out.
_Polynomial = dict[tuple[str, ...], int]

_ALLOWED = (ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.UnaryOp, ast.USub, ast.Name)
_MAX_LENGTH = 4096  # of a normal form's text


def _tree(text: str) -> ast.expr:
    return parse_tree(re.sub(r"/+", "//", text))


def _size(tree: ast.expr) -> Expression:
    size, nodes = Expression.of(tree), list(ast.walk(tree))
    for node in nodes:
        is_integer = isinstance(node, ast.Constant) and type(node.value) is int
        if not is_integer and not isinstance(node, (*_ALLOWED, ast.Load)):
            fix = "write an integer, a symbol, or an expression in + - * //"
            raise FieldError(f"{quoted(size.text)} is no dimension", fix)
    scope = {node.id: Variable("int") for node in nodes if isinstance(node, ast.Name)}
    size.check(scope, "int")
    if not scope and _polynomial(tree, {}).get((), 0) < 0:
        raise FieldError(f"the dimension {size.text} is negative", "name it with a symbol")
    return size


def parse_size(text: str) -> Expression:
    return _size(_tree(text))


def parse_shape(text: str) -> Shape:
    """From `[B, N]`, `(B, N)` or `B, N`. Quotes around a dimension do not matter."""
    if text.strip().lower() in ("", "scalar", "none"):
        return ()
    tree = _tree(re.sub("[\"']", "", text))
    return tuple(map(_size, tree.elts if isinstance(tree, ast.List | ast.Tuple) else [tree]))


def shape_text(shape: Shape) -> str:
    return f"[{', '.join(size.text for size in shape)}]"


def inlined(size: Expression, definitions: Mapping[str, Expression]) -> Expression:
    """With each defined name replaced by its definition."""

    def written_out(name: re.Match[str]) -> str:
        definition = definitions.get(name[0])
        return f"({inlined(definition, definitions).text})" if definition else name[0]

    return Expression.of(ast.parse(re.sub(r"\w+", written_out, size.text), mode="eval").body)


def _text(polynomial: _Polynomial) -> str:
    text = repr(sorted(polynomial.items())).replace("'", "")
    if len(text) > _MAX_LENGTH:
        raise FieldError("a dimension is too large when multiplied out", "simplify it")
    return text


def _sum(*terms: tuple[tuple[str, ...], int]) -> _Polynomial:
    total: Counter[tuple[str, ...]] = Counter()
    for factors, count in terms:
        total[tuple(sorted(factors))] += count
    polynomial = {factors: count for factors, count in total.items() if count}
    _text(polynomial)
    return polynomial


def _quotient(dividend: _Polynomial, divisor: _Polynomial) -> _Polynomial:
    """Whole multiples of the divisor come out of the floor, so `(S + 63) // 64` and
    `(S - 1) // 64 + 1` meet.
    """
    if not divisor:
        raise FieldError("a dimension divides by zero", "correct it")
    whole, rest = [], dividend
    lead, unit = max(divisor.items(), key=lambda term: (len(term[0]), term[0]))
    for factors in sorted(dividend, key=lambda factors: (len(factors), factors), reverse=True):
        if factors in rest and not Counter(lead) - Counter(factors):
            others, times = (*(Counter(factors) - Counter(lead)).elements(),), rest[factors] // unit
            whole.append((others, times))
            rest = _sum(*rest.items(), *((f + others, -n * times) for f, n in divisor.items()))
    if rest and rest.keys() | divisor.keys() != {()}:
        whole.append(((f"{_text(rest)}//{_text(divisor)}",), 1))
    return _sum(*whole)


def _polynomial(node: ast.expr, known: Mapping[str, _Polynomial]) -> _Polynomial:
    match node:
        case ast.Constant(int(value)):
            return _sum(((), value))
        case ast.Name(name):
            return known.get(name, {(name,): 1})
        case ast.UnaryOp(_, operand):
            return {factors: -count for factors, count in _polynomial(operand, known).items()}
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv() as how, right):
            a, b = _polynomial(left, known), _polynomial(right, known)
            if isinstance(how, ast.FloorDiv):
                return _quotient(a, b)
            if isinstance(how, ast.Mult):
                return _sum(*((f + g, m * n) for f, m in a.items() for g, n in b.items()))
            sign = 1 if isinstance(how, ast.Add) else -1
            return _sum(*a.items(), *((factors, sign * count) for factors, count in b.items()))
    return {(f"({ast.unparse(node)})",): 1}  # a contract's %, min and the like


class Algebra:
    """Compares dimensions for all values of their symbols. Raises FieldError where it cannot."""

    def __init__(self) -> None:
        self._known: dict[str, _Polynomial] = {}

    def define(self, name: str, size: Expression) -> None:
        self._known[name] = _polynomial(size.tree, self._known)

    def normal_form(self, shape: Shape) -> list[str]:
        return [_text(_polynomial(size.tree, self._known)) for size in shape]
