"""Finds numbers that meet a contract's conditions.

It is a coordinate descent on how far the conditions are from true. Each step tries all candidates
of one unknown at once, as an array. It may miss a solution, and callers check what it finds.
"""

import ast
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from opwright.contract.expression import Expression, as_all

Values = Mapping[str, Any]
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "len": len,
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
}
_ROUNDS = 6
_NEAR = 300  # every integer this close to zero, or to the wanted one, is a candidate
_LARGEST = 1 << 22
_SMALL = 160
_OWN = 1000


@dataclass(frozen=True)
class Unknown:
    name: str
    index: int | None = None  # in a list
    candidates: tuple[float, ...] = ()  # the best first. By default, integers from `least`.
    least: int = 1

    def of(self, values: Values) -> Any:
        return values[self.name] if self.index is None else values[self.name][self.index]

    def set_to(self, value: Any, values: Values) -> dict[str, Any]:
        if self.index is not None:
            items = values[self.name]
            value = (*items[: self.index], value, *items[self.index + 1 :])
        return {**values, self.name: value}


def _either(test: ast.expr, values: Values, branches: Iterable[Callable[[], Any]]) -> Any:
    """A branch that no candidate takes is not evaluated: it may use an argument that is None."""
    holds, (yes, no) = np.equal(_distance(test, values), 0), branches
    return yes() if holds.all() else np.where(holds, yes(), no()) if holds.any() else no()


def _value(node: ast.expr, values: Values) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return values[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, values)
        case ast.BinOp(left, how, right):
            return _OPERATORS[type(how)](_value(left, values), _value(right, values))
        case ast.IfExp(test, yes, no):
            return _either(test, values, (lambda: _value(yes, values), lambda: _value(no, values)))
        case ast.Subscript(items, index):
            at, numbers = _value(index, values), _value(items, values)
            return np.choose(at, numbers, mode="wrap") if np.ndim(at) else numbers[at]
        case ast.Call(ast.Name(function), arguments):
            return _FUNCTIONS[function](*(_value(each, values) for each in arguments))
    raise AssertionError(f"unchecked expression: {ast.unparse(node)}")


def _joined(distances: Iterable[Any], needs_all: bool) -> Any:
    """It stops where `and` and `or` would, since an operand may guard the next."""
    total: Any = 0.0 if needs_all else np.inf
    iterator = iter(distances)
    try:
        for distance in iterator:
            total = total + distance if needs_all else np.minimum(total, distance)
            if not needs_all and not np.any(total):
                break
    except (TypeError, IndexError):
        if not needs_all or not np.all(total):
            raise
    return total


def _compared(left: ast.expr, how: ast.cmpop, right: ast.expr, values: Values, wanted: bool) -> Any:
    if isinstance(how, ast.In | ast.NotIn):
        assert isinstance(right, ast.Tuple | ast.List)
        is_in = wanted == isinstance(how, ast.In)
        each = (_compared(left, ast.Eq(), item, values, is_in) for item in right.elts)
        return _joined(each, not is_in)
    # min(a, b) >= c is two conditions, so that mending one of them counts as progress.
    for is_left, side in ((True, left), (False, right)):
        match side, how:
            case ast.Call(
                ast.Name("min" | "max" as name), parts
            ), ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE():
                is_above = isinstance(how, ast.Gt | ast.GtE) == is_left
                pairs = ((part, right) if is_left else (left, part) for part in parts)
                each = (_compared(a, how, b, values, wanted) for a, b in pairs)
                return _joined(each, (is_above == (name == "min")) == wanted)
    a, b = _value(left, values), _value(right, values)
    apart = 1 if a is None or b is None or isinstance(a, str) else np.abs(a - b)
    # One condition that is false costs less than two, however far off it is.
    return np.where(_OPERATORS[type(how)](a, b) == wanted, 0, 2 - 1 / (1 + apart))


def _distance(node: ast.expr, values: Values, wanted: bool = True) -> Any:
    """Zero where the condition is as `wanted`."""
    if loop := as_all(node):
        condition, item, items = loop
        each = (_distance(condition, {**values, item: v}, wanted) for v in values[items.id])
        return _joined(each, wanted)
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return _distance(operand, values, not wanted)
        case ast.BoolOp(logic, operands):
            each = (_distance(operand, values, wanted) for operand in operands)
            return _joined(each, isinstance(logic, ast.And) == wanted)
        case ast.Compare(first, relations, rest):
            pairs = zip([first, *rest], relations, rest, strict=False)
            return _joined((_compared(*pair, values, wanted) for pair in pairs), wanted)
        case ast.IfExp(test, yes, no):
            branches = lambda: _distance(yes, values, wanted), lambda: _distance(no, values, wanted)
            return _either(test, values, branches)
    return float(bool(_value(node, values)) != wanted)


@dataclass(frozen=True)
class Problem:
    conditions: Sequence[Expression]
    definitions: Mapping[str, Expression]

    def _names(self, expression: Expression) -> set[str]:
        defined = (self.definitions[name] for name in expression.names if name in self.definitions)
        return set(expression.names).union(*map(self._names, defined))

    @cached_property
    def _named(self) -> list[tuple[Expression, set[str]]]:
        """Each condition, with the names that it depends on, through definitions too."""
        return [(condition, self._names(condition)) for condition in self.conditions]

    @property
    def names(self) -> set[str]:
        return set().union(*(own for _, own in self._named))

    def without(self, names: Collection[str]) -> "Problem":
        return replace(self, conditions=[c for c, own in self._named if own.isdisjoint(names)])

    def on(self, name: str) -> "Problem":
        """The conditions on that name alone."""
        return replace(self, conditions=[c for c, own in self._named if own == {name}])

    def holds(self, values: Values) -> Any:
        """For each candidate, if a value is an array of them."""
        try:
            with np.errstate(all="ignore"):
                return np.equal(self._distance(self.conditions, values), 0)
        except (IndexError, TypeError):  # a list is too short, or an argument is None
            return np.False_

    def _defined(self, values: Values) -> dict[str, Any]:
        result = dict(values)
        for name, size in self.definitions.items():
            if size.names <= result.keys():
                result[name] = _value(size.tree, result)
        return result

    def _distance(self, conditions: Iterable[Expression], values: Values) -> Any:
        values = self._defined(values)
        return sum(_distance(condition.tree, values) for condition in conditions)

    def _parts(self, conditions: Sequence[Expression], values: Values) -> Iterator[int]:
        """The integers that the conditions compute. A solution is often near a multiple of one."""
        values = self._defined(values)
        for expression in (*conditions, *self.definitions.values()):
            for node in ast.walk(expression.tree):
                if isinstance(node, ast.Constant | ast.Name | ast.BinOp | ast.Subscript):
                    try:
                        value = _value(node, values)
                    except (LookupError, TypeError):  # a function's name, or behind a guard
                        continue
                    if isinstance(value, int | np.integer) and 0 < abs(int(value)) <= _LARGEST:
                        yield abs(int(value))

    def _integers(
        self, unknown: Unknown, conditions: Sequence[Expression], values: Values
    ) -> np.ndarray:
        """The nearest first, and upwards before downwards."""
        wanted, near = int(unknown.of(values)), np.arange(-_NEAR, _NEAR + 1)
        parts = np.array([1, *set(self._parts(conditions, values))])[:, None]
        steps = np.arange(-1, 6)
        multiples = np.hstack([parts * steps, parts * (wanted // parts + steps), parts // parts.T])
        found = np.unique(np.r_[near, wanted + near, (multiples[..., None] + [-1, 0, 1]).ravel()])
        found = found[(found >= unknown.least) & (found <= _LARGEST)]
        away = np.where(found >= wanted, found - wanted, abs(wanted) + wanted - found)
        return np.asarray(found[np.argsort(away, kind="stable")])

    def _step(self, unknown: Unknown, conditions: Sequence[Expression], values: Values) -> Values:
        own = [condition for condition, names in self._named if names == {unknown.name}]
        if not (now := self._distance(conditions, values) + _OWN * self._distance(own, values)):
            return values
        tried = np.array(unknown.candidates or self._integers(unknown, conditions, values))
        trial = unknown.set_to(tried, values)
        # Its own limits come before all else, or it might settle outside them.
        distances = self._distance(conditions, trial) + _OWN * self._distance(own, trial)
        distances = np.broadcast_to(distances, tried.shape)
        if not distances.min() < now:
            return values
        best, wanted = tried[distances == distances.min()], unknown.of(values)
        # Small sizes must not all become the least that is allowed. For K % 32 == 0, the sizes
        # 1, 2 and 3 become 32, 64 and 96.
        if not unknown.candidates and unknown.least > 0 and 0 < wanted < max(10, 2 * best.min()):
            best = np.sort(best)
            best = best[best <= max(best[:3].max(), _SMALL)]
            best = np.roll(best, 1 - wanted)
        return unknown.set_to(best[0].item(), values)

    def solve(self, values: Values, unknowns: Sequence[Unknown]) -> Values | None:
        """`values` with few of the `unknowns` changed, and the earlier ones rather than later."""
        own = {u.name: [c for c, names in self._named if u.name in names] for u in unknowns}
        given = [condition for condition, names in self._named if names.isdisjoint(own)]
        try:
            with np.errstate(all="ignore"):
                if self._distance(given, values):
                    return None
                for _ in range(_ROUNDS):
                    before = values
                    for unknown in unknowns:
                        values = self._step(unknown, own[unknown.name], values)
                    if not self._distance(self.conditions, values):
                        return values
                    if values is before:
                        break
        except (IndexError, TypeError):
            pass
        return None
