"""The body of an operator's shape check, in the vocabulary of opwright/infer.h."""

import ast
from collections.abc import Iterator, Mapping

from opwright.contract import Contract
from opwright.contract.describe import signature_text
from opwright.contract.dtypes import DTYPES
from opwright.contract.expression import Expression, Variable, as_all, type_of
from opwright.contract.model import LAYOUTS
from opwright.contract.parse import MAX_PARAMS
from opwright.contract.shapes import Signature
from tools.generate.text import c_string

ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "/", ast.Mod: "%"}
_RELATIONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_MEMBERS = {
    "int": "integer",
    "bool": "integer",
    "float": "real",
    "int[]": "ints",
    "float[]": "floats",
}


class _Translator:
    """Checked expressions, as C."""

    def __init__(self, contract: Contract, scope: Mapping[str, Variable]) -> None:
        self.contract, self.scope = contract, scope
        self.position = {param.name: k for k, param in enumerate(contract.params)}

    def __call__(self, node: ast.expr) -> str:
        if loop := as_all(node):
            return self._all(*loop)
        match node:
            case ast.Constant(value):
                return repr(value).lower()
            case ast.Name(name) if name in self.position:
                return f"call->args[{self.position[name]}].{_MEMBERS[self.scope[name].type]}"
            case ast.Name(name):
                return f"size_{name}"
            case ast.UnaryOp(ast.Not(), operand):
                return f"!({self(operand)})"
            case ast.UnaryOp(_, operand):
                safe = isinstance(operand, ast.Constant) or type_of(operand, self.scope) == "float"
                return f"(-{self(operand)})" if safe else f"ow_checked('-', 0, {self(operand)})"
            case ast.BinOp(left, operation, right) if type_of(node, self.scope) == "float":
                return f"({self(left)} {ARITHMETIC[type(operation)]} {self(right)})"
            case ast.BinOp(left, operation, right):
                return f"ow_checked('{ARITHMETIC[type(operation)]}', {self(left)}, {self(right)})"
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
        test = _Translator(self.contract, {**self.scope, item: Variable(kind)})(condition)
        return (
            f"({{ bool all = true; for (int64_t k = 0; all && k < {numbers}.count; k++) {{ "
            f"const __auto_type size_{item} = {numbers}.items[k]; all = {test}; }} all; }})"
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


def _boolean(value: bool) -> str:
    return "true" if value else "false"


class _SignatureCheck:
    def __init__(self, contract: Contract, signature: Signature) -> None:
        self.contract, self.signature = contract, signature
        self.c = _Translator(contract, contract.requirement_scope(signature))
        self.index = {param.name: k for k, param in enumerate(contract.inputs)}
        self.patterns = {name: signature.patterns[name] for name in self.index}

    def condition(self) -> str:
        tests = [
            f"ow_has_rank(call, {self.index[name]}, {len(pattern.dims)}, "
            f"{_boolean(pattern.batched)})"
            for name, pattern in self.patterns.items()
        ]
        return " && ".join(
            tests + ([self.c(self.signature.when.tree)] if self.signature.when else [])
        )

    def statements(self) -> Iterator[str]:
        yield from self._bind_image() if self.contract.kind == "image" else self._bind_tensors()
        for symbol, (name, at) in self.signature.symbols.items():
            yield f"OW_SIZE size_{symbol} = {self._size(name, at)};"
        yield from self._definitions_and_requirements()
        yield from self._other_sizes()
        for k, result in enumerate(self.contract.results):
            pattern = self.signature.patterns[result.name]
            sizes = (
                f"(int64_t[]){{{', '.join(self.c(dim.size.tree) for dim in pattern.dims) or 0}}}"
            )
            if pattern.like:
                wanted = self.c(pattern.wanted.tree) if pattern.wanted else "true"
                yield f"ow_set_result_like(call, {k}, {self.index[pattern.like]}, {wanted});"
            elif self.contract.kind == "image":
                yield f"ow_set_image_result(call, {self._result_layout()}, {sizes});"
            else:
                yield (
                    f"ow_set_result(call, {k}, {_boolean(pattern.batched)}, {len(pattern.dims)}, "
                    f"{sizes});"
                )

    def _size(self, name: str, at: int) -> str:
        if self.contract.kind == "image":
            return f"hwc[{at + 3}]"
        return f"ow_size(&call->tensors[{self.index[name]}], {at})"

    def _result_layout(self) -> str:
        given = self.contract.result_layout
        if given in self.c.position:
            return f"call->args[{self.c.position[given]}].text"
        return c_string(given) if given else "NULL"

    def _bind_image(self) -> Iterator[str]:
        layouts = sum(1 << LAYOUTS.index(layout) for layout in self.contract.layouts)
        channels = sum(1 << count for count in self.contract.channels)
        yield "int64_t hwc[3];"
        yield f"ow_bind_image(call, {self.c.position['layout']}, {layouts:#x}, {channels:#x}, hwc);"

    def _bind_tensors(self) -> Iterator[str]:
        for name, pattern in self.patterns.items():
            tensor = f"call, {self.index[name]}, {len(pattern.dims)}"
            if pattern.dims or not pattern.batched:
                yield (
                    f"ow_expect_rank({tensor}, {_boolean(pattern.batched)}, "
                    f"{c_string(pattern.text)});"
                )
            if pattern.batched:
                yield f"ow_bind_batch({tensor}, {_boolean(self.contract.broadcast)});"
        if self.contract.axis:
            yield f"ow_bind_axis(call, {self.c.position[self.contract.axis]});"

    def _arguments_behind(self, expression: Expression) -> set[str]:
        found = set()
        for name in expression.names:
            if name in self.contract.definitions:
                found |= self._arguments_behind(self.contract.definitions[name])
            else:
                found.add(
                    self.signature.symbols[name][0] if name in self.signature.symbols else name
                )
        return found

    def _definitions_and_requirements(self) -> Iterator[str]:
        """Each requirement comes as early as it can, so that it guards the definitions after it."""
        undefined = dict(self.contract.definitions)
        pending = list(self.contract.requirements)
        while True:
            for required in [r for r in pending if not r.condition.names & undefined.keys()]:
                pending.remove(required)
                quoted = sum(
                    1 << self.c.position.get(name, MAX_PARAMS)  # OW_QUOTE_DTYPE
                    for name in self._arguments_behind(required.condition)
                )
                refusal = f"ow_refuse(call, {c_string(required.message)}, {quoted:#x})"
                yield f"if (!{self.c(required.condition.tree)}) {refusal};"
            if not undefined:
                return
            name = next(iter(undefined))
            yield f"OW_SIZE size_{name} = {self.c(undefined.pop(name).tree)};"

    def _other_sizes(self) -> Iterator[str]:
        for name, pattern in self.patterns.items():
            t = self.index[name]
            guard = (
                f"if (call->tensors[{t}].ndim >= 0) " if self.contract.param(name).optional else ""
            )
            for at, dim in enumerate(pattern.dims, -len(pattern.dims)):
                if self.signature.symbols.get(dim.size.symbol or "") == (name, at):
                    continue
                texts = (
                    f"{c_string(pattern.text)}, {c_string(dim.size.text if dim.size.names else '')}"
                )
                sizes = f"{self._size(name, at)}, {self.c(dim.size.tree)}, {_boolean(dim.or_one)}"
                yield f"{guard}ow_expect_size(call, {t}, {sizes}, {texts});"


def infer_body(contract: Contract) -> list[str]:
    checks = [_SignatureCheck(contract, signature) for signature in contract.signatures]
    if len(checks) == 1 and not contract.signatures[0].when:
        return list(checks[0].statements())
    lines = []
    for check in checks:
        lines += [
            f"if ({check.condition()}) {{",
            *(f"  {s}" for s in check.statements()),
            "  return;",
            "}",
        ]
    supported = "; or ".join(
        signature_text(contract, signature) for signature in contract.signatures
    )
    return [*lines, f"ow_refuse_shapes(call, {c_string('supported: ' + supported)});"]
