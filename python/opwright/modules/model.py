"""The parsed module file. A shape or a dtype is None where the file lacks it or has it wrong."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from opwright.contract.errors import FieldError
from opwright.contract.expression import Expression
from opwright.contract.sizes import Algebra, Shape, parse_size, shape_text

SCHEMA_VERSION = 1
FILE_NAME = "module_interfaces.yaml"
PRIMARY = "primary"
# The dtypes of Python's own numbers, each with that of a tensor of them.
NUMBERS = {"int": "int64", "float": "float32", "bool": "bool"}


@dataclass(frozen=True)
class Port:
    """A tensor or a number: where it is made, or where it is used."""

    name: str
    line: int = field(compare=False)
    shape: Shape | None = None
    dtype: str | None = None
    # Where it is made: PRIMARY, or a module's label. An unknown source stays as it was written.
    source: str = PRIMARY
    accumulator: str | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.name

    @property
    def type(self) -> str:
        return f"{self.dtype}{shape_text(self.shape or ())}"

    @property
    def is_number(self) -> bool:
        """As far as the file can say: a contract may make it a tensor of no dimensions."""
        return self.source == PRIMARY and self.dtype in NUMBERS and not self.shape

    @property
    def element(self) -> str:
        """Its dtype, as a tensor's."""
        assert self.dtype
        return NUMBERS.get(self.dtype, self.dtype)


@dataclass(frozen=True)
class Module:
    number: int
    name: str
    line: int
    description: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    numerical_notes: str
    steps: tuple[str, ...]
    unroll_list: tuple[int, ...]

    @property
    def label(self) -> str:
        """As a source, in C, and at the start of its files' names."""
        return f"module_{self.number}"

    def __str__(self) -> str:
        return f"module {self.number}" + f" ({self.name})" * bool(self.name)


@dataclass(frozen=True)
class Reformulation:
    """An entry of the stability profile."""

    accumulation: str
    how: str
    steps: tuple[str, ...]
    accumulator: str | None
    line: int = field(compare=False)


@dataclass(frozen=True)
class Sample:
    """An entry of the verification shapes."""

    line: int
    values: Mapping[str, Any]  # of symbols, and of the inputs that are numbers
    shapes: Mapping[str, tuple[int, ...]]  # by primary input


@dataclass(frozen=True)
class Verification:
    atol: float = 0.0
    rtol: float = 0.0
    seeds: tuple[int, ...] = ()
    samples: tuple[Sample, ...] = ()


@dataclass(frozen=True)
class Design:
    op: str
    lines: Mapping[str, int]  # of the top-level keys
    constants: Mapping[str, Expression]  # each may use the symbols, and those before it
    primary_inputs: tuple[Port, ...]
    modules: tuple[Module, ...]  # in the order of their numbers
    final_outputs: tuple[Port, ...]
    verification: Verification
    profile: tuple[Reformulation, ...]
    optimising: bool

    @functools.cached_property
    def producers(self) -> dict[tuple[str, str], Port]:
        made = [*self.primary_inputs, *(port for m in self.modules for port in m.outputs)]
        return {port.key: port for port in reversed(made)}

    @functools.cached_property
    def symbols(self) -> tuple[str, ...]:
        """The sizes that a call decides."""
        names = [n for p in self.primary_inputs for d in p.shape or () for n in sorted(d.names)]
        used = {name for size in self.sizes() for name in size.names}
        names += [p.name for p in self.primary_inputs if p.name in used and not p.shape]
        return tuple(name for name in dict.fromkeys(names) if name not in self.constants)

    @functools.cached_property
    def sampled_constants(self) -> dict[str, set[int]]:
        """The sizes that only the verification shapes declare, with the values that they give."""
        taken = {*self.symbols, *self.constants, *(port.name for port in self.primary_inputs)}
        found: dict[str, set[int]] = {}
        for sample in self.verification.samples:
            for name, value in sample.values.items():
                if name not in taken and type(value) is int:
                    found.setdefault(name, set()).add(value)
        return found

    @functools.cached_property
    def definitions(self) -> dict[str, Expression]:
        """The constants, after those of the verification shapes that have one value."""
        single = {name: max(v) for name, v in self.sampled_constants.items() if len(v) == 1}
        fixed = {name: parse_size(str(value)) for name, value in single.items() if value >= 0}
        return fixed | dict(self.constants)

    @functools.cached_property
    def algebra(self) -> Algebra:
        algebra = Algebra()
        for name, size in self.definitions.items():
            with contextlib.suppress(FieldError):  # the check reports it
                algebra.define(name, size)
        return algebra

    def ports(self) -> Iterator[Port]:
        yield from self.primary_inputs
        for module in self.modules:
            yield from (*module.inputs, *module.outputs)
        yield from self.final_outputs

    def sizes(self) -> Iterator[Expression]:
        yield from self.constants.values()
        yield from (size for port in self.ports() for size in port.shape or ())

    def inputs_of(self, module: Module) -> list[Port]:
        """As their producers declare them. The file must have passed the check."""
        return [self.producers[port.key] for port in module.inputs]

    @property
    def results(self) -> list[Port]:
        """Likewise the final outputs."""
        return [self.producers[port.key] for port in self.final_outputs]

    def module(self, number: int) -> Module:
        for module in self.modules:
            if module.number == number:
                return module
        numbers = ", ".join(str(module.number) for module in self.modules)
        raise ValueError(f"{self.op} has no module {number}. Its modules are {numbers}.")
