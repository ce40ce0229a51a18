"""The body of an operator's shape check, in the vocabulary of opwright/infer.h."""

from collections.abc import Iterator

from opwright.contract import Contract
from opwright.contract.describe import signature_text
from opwright.contract.expression import Expression
from opwright.contract.model import LAYOUTS, MAX_PARAMS
from opwright.contract.shapes import Signature
from tools.generate.c_expression import Translator
from tools.generate.text import c_string


def _boolean(value: bool) -> str:
    return "true" if value else "false"


class _SignatureCheck:
    def __init__(self, contract: Contract, signature: Signature) -> None:
        self.contract, self.signature = contract, signature
        position = {param.name: k for k, param in enumerate(contract.params)}
        self.c = Translator(contract.requirement_scope(signature), position)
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
        if self.contract.reduces_axis:
            axis = self.c.position[str(self.contract.axis)]
            yield f"ow_bind_rows(call, {axis}, {self._keepdim()});"
        else:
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
            elif self.contract.reduces_axis:
                length = self.c(pattern.dims[0].size.tree) if pattern.dims else 1
                yield f"ow_set_row_result(call, {k}, {self._keepdim()}, {length});"
            elif self.contract.result_layout:
                yield f"ow_set_image_result(call, {self._result_layout()}, {sizes});"
            elif self.contract.is_image(result):
                yield f"ow_set_further_image(call, {k}, {sizes});"
            else:
                batched = _boolean(pattern.batched or self.contract.kind == "image")
                yield f"ow_set_result(call, {k}, {batched}, {len(pattern.dims)}, {sizes});"
        if self.contract.counted:
            yield f"ow_set_result(call, {len(self.contract.results)}, false, 0, NULL);"

    def _keepdim(self) -> str:
        name = self.contract.keepdim
        return f"call->args[{self.c.position[name]}].integer" if name else "false"

    def _size(self, name: str, at: int) -> str:
        if self.contract.reduces_axis:
            return f"ow_row_length(call, {self.index[name]})"
        if self.contract.is_image(self.contract.param(name)):
            return f"hwc[{self.index[name]}][{at + 3}]"
        return f"ow_size(&call->tensors[{self.index[name]}], {at})"

    def _result_layout(self) -> str:
        given = str(self.contract.result_layout)
        if given in self.c.position:
            return f"call->args[{self.c.position[given]}].text"
        return c_string(given)

    def _bind_image(self) -> Iterator[str]:
        layouts = sum(1 << LAYOUTS.index(layout) for layout in self.contract.layouts)
        channels = sum(1 << count for count in self.contract.channels)
        yield f"int64_t hwc[{len(self.index)}][3];"
        layout = self.c.position["layout"]
        yield f"ow_bind_image(call, {layout}, {layouts:#x}, {channels:#x}, hwc[0]);"
        for name, pattern in list(self.patterns.items())[1:]:
            t, rank = self.index[name], len(pattern.dims)
            if pattern.is_image:
                yield f"ow_bind_further_image(call, {t}, hwc[{t}]);"
            else:
                yield f"ow_expect_rank(call, {t}, {rank}, true, {c_string(pattern.text)});"
                yield f"ow_bind_batch(call, {t}, {rank}, false);"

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
