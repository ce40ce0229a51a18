"""A module's types and sizes in C, for the CPU and for CUDA."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.expression import Expression, Variable
from opwright.modules.model import PRIMARY, Design, Module, Port
from tools.generate.c_expression import Translator

_NUMBERS = {"int": "int64_t", "float": "double", "bool": "bool"}


@dataclass(frozen=True)
class Dialect:
    design: Design
    contract: Contract
    on_cuda: bool

    @property
    def constants(self) -> dict[str, int]:
        """The definitions that no call changes, and that a C enumerator can hold."""
        known: dict[str, int] = {}
        for name, size in self.design.definitions.items():
            if size.names <= known.keys() and abs(value := size.evaluate(known)) < 2**31:
                known[name] = value
        return known

    @property
    def derived(self) -> dict[str, Expression]:
        return {k: v for k, v in self.design.definitions.items() if k not in self.constants}

    @functools.cached_property
    def size(self) -> Translator:
        """From a dimension's tree to C."""
        return Translator(
            dict.fromkeys([*self.design.symbols, *self.design.definitions], Variable("int")),
            variable=lambda name: name if name in self.constants else f"size.{name}",
            checked="ow::checked" if self.on_cuda else "ow_checked",
        )

    def count(self, port: Port) -> str:
        """Of its elements."""
        total = "1"
        for size in port.shape or ():
            length = self.size(size.tree)
            length = length if size.symbol in self.design.symbols else f"ow_max_i64({length}, 0)"
            total = length if total == "1" else f"{self.size.checked}('*', {total}, {length})"
        return total

    def is_number(self, port: Port) -> bool:
        return port.source == PRIMARY and not self.contract.param(port.name).is_tensor

    def element(self, dtype: str) -> str:
        if dtype == LEADING:
            return "T" if self.on_cuda else "ow_t"
        return DTYPES[dtype].on_cuda if self.on_cuda else DTYPES[dtype].stored

    def type(self, port: Port) -> str:
        """Of one element, or of the number."""
        if self.is_number(port):
            return _NUMBERS[self.contract.param(port.name).type]
        return self.element(port.element)

    def accumulator(self, port: Port) -> str | None:
        """Its type, if the kernel writes this output in a wider one than it is passed on in."""
        wide = Port(port.name, 0, dtype=port.accumulator).element if port.accumulator else None
        return self.element(wide) if wide and wide != port.element else None

    def variable(self, port: Port) -> str:
        """Within the wiring, where two modules' outputs may have one name."""
        return port.name if port.source == PRIMARY else f"ow_{port.source}_{port.name}"

    def _parameters(self, inputs: Sequence[Port], outputs: Sequence[str]) -> str:
        taken = [
            f"{self.type(p)} {p.name}" if self.is_number(p) else f"const {self.type(p)} *{p.name}"
            for p in inputs
        ]
        return ", ".join(["ow::Stream &stream"] * self.on_cuda + ["sizes size", *taken, *outputs])

    def output_name(self, module: Module, port: Port) -> str:
        return port.name + "_out" * any(port.name == other.name for other in module.inputs)

    def kernel_parameters(self, module: Module, accumulating: bool = True) -> str:
        outputs = [
            f"{(accumulating and self.accumulator(p)) or self.type(p)} *"
            + self.output_name(module, p)
            for p in module.outputs
        ]
        return self._parameters(self.design.inputs_of(module), outputs)

    @property
    def wiring_parameters(self) -> str:
        outputs = [f"{self.type(port)} *{self.variable(port)}" for port in self.design.results]
        return self._parameters(self.design.primary_inputs, outputs)

    def call(self, function: str, arguments: Sequence[str]) -> str:
        head = f"{function}<T>(stream, " if self.on_cuda else f"{function}("
        return f"{head}{', '.join(['size', *arguments])});"

    def scratch(self, element: str, count: str) -> str:
        return (
            f"stream.scratch<{element}>({count})"
            if self.on_cuda
            else f"ow_scratch({element}, {count})"
        )

    def symbol_value(self, name: str) -> str:
        """From the whole operator's arguments."""
        for port in self.design.primary_inputs:
            if port.name == name and self.is_number(port):
                return name
        tensor, at = self.contract.signatures[0].symbols[name]
        return f"ow_size({tensor}, {at})"
