"""Sizes and conditions as C, for contracts and module files. Integer overflow is an error."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from opwright.contract.dtypes import DTYPES
from opwright.contract.expression import Variable, as_all, type_of

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "/", ast.Mod: "%"}
_RELATIONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_MEMBERS = {
    "int": "integer",
    "bool": "integer",
    "float": "real",
    "int[]": "ints",
    "float[]": "floats",
}


@dataclass(frozen=True)
class Translator:
    """The expressions must have been checked in `scope`."""

    scope: Mapping[str, Variable]
    position: Mapping[str, int] = field(default_factory=dict)  # of the arguments, in call->args
    variable: Callable[[str], str] = "size_{}".format  # for any other name
    checked: str = "ow_checked"  # the function that does integer arithmetic

    def __call__(self, node: ast.expr) -> str:
        if loop := as_all(node):
            return self._all(*loop)
        match node:
            case ast.Constant(value):
                return repr(value).lower()
            case ast.Name(name) if name in self.position:
                return f"call->args[{self.position[name]}].{_MEMBERS[self.scope[name].type]}"
            case ast.Name(name):
                return self.variable(name)
            case ast.UnaryOp(ast.Not(), operand):
                return f"!({self(operand)})"
            case ast.UnaryOp(_, operand):
                safe = isinstance(operand, ast.Constant) or type_of(operand, self.scope) == "float"
                return f"(-{self(operand)})" if safe else f"{self.checked}('-', 0, {self(operand)})"
            case ast.BinOp(left, operation, right) if type_of(node, self.scope) == "float":
                return f"({self(left)} {_ARITHMETIC[type(operation)]} {self(right)})"
            case ast.BinOp(left, operation, right):
                sign = _ARITHMETIC[type(operation)]
                return f"{self.checked}('{sign}', {self(left)}, {self(right)})"
            case ast.BoolOp(logic, operands):
                joint = " && " if isinstance(logic, ast.And) else " || "
                return f"({joint.join(map(self, operands))})"
            case ast.Compare(first, relations, rest):
                return f"({' && '.join(map(self._compare, [first, *rest], relations, rest))})"
            case ast.IfExp(condition, yes, no):
                return f"({self(condition)} ? {self(yes)} : {self(no)})"
            case ast.Subscript(ast.Name(name) as items, index):
                return (
                    f'{self(items)}.items[ow_checked_index("{name}", {self(index)}, '
                    f"{self(items)}.count)]"
                )
            case ast.Call(ast.Name("len"), [items]):
                return f"{self(items)}.count"
            case ast.Call(ast.Name("abs"), [number]):
                return f"__builtin_fabs({self(number)})"
            case ast.Call(ast.Name(function), [a, b]):
                return f"ow_{function}_i64({self(a)}, {self(b)})"
        raise AssertionError(f"unchecked expression: {ast.unparse(node)}")

    def _all(self, condition: ast.expr, item: str, items: ast.Name) -> str:
        kind, numbers = self.scope[items.id].type.removesuffix("[]"), self(items)
        test = replace(self, scope={**self.scope, item: Variable(kind)})(condition)
        return (
            f"({{ bool all = true; for (int64_t k = 0; all && k < {numbers}.count; k++) {{ "
            f"const __auto_type {self.variable(item)} = {numbers}.items[k]; "
            f"all = {test}; }} all; }})"
        )

    def _compare(self, left: ast.expr, relation: ast.cmpop, right: ast.expr) -> str:
        negation = "!" if isinstance(relation, ast.IsNot | ast.NotIn) else ""
        if isinstance(right, ast.Tuple | ast.List):
            tests = [self._compare(left, ast.Eq(), item) for item in right.elts]
            return f"{negation}({' || '.join(tests)})"
        name = ast.unparse(left)
        if isinstance(relation, ast.Is | ast.IsNot):
            return f"{negation}ow_is_none(call, {self.position[name]})"
        if isinstance(right, ast.Constant) and isinstance(right.value, str):
            if name == "dtype":
                return f"call->dtype {_RELATIONS[type(relation)]} {DTYPES[right.value].enumerator}"
            choice = self.scope[name].choices.index(right.value)
            return f"call->choices[{self.position[name]}] {_RELATIONS[type(relation)]} {choice}"
        return f"{self(left)} {_RELATIONS[type(relation)]} {self(right)}"
