"""An operator in modules, as far as it is written."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from types import ModuleType

from opwright.contract import Contract
from opwright.modules import references
from opwright.modules.buildable import check_contract
from opwright.modules.cases import Case, Values, cases
from opwright.modules.check import check
from opwright.modules.faults import Faults
from opwright.modules.model import Design, Module
from opwright.testing.numerics import quantise


@dataclass(frozen=True)
class Subject:
    path: Path  # of the module file; the operator's other files are beside it
    design: Design
    contract: Contract | None = None

    @staticmethod
    def load(path: Path, contract: Contract | None = None) -> "Subject":
        """Raises ValueError with every fault of the file."""
        design, faults = check(path)
        if design and contract and not faults.errors:
            check_contract(design, contract, faults)
        faults.raise_errors()
        assert design
        return Subject(path, design, contract)

    def file(self, module: Module, ending: str) -> Path:
        return self.path.with_name(f"{module.label}_{ending}")

    def having(self, *endings: str) -> list[Module]:
        """The modules before the first that lacks one of those files."""
        modules = self.design.modules
        return list(takewhile(lambda m: all(self.file(m, e).exists() for e in endings), modules))

    @property
    def progress(self) -> str:
        built, modules = len(self.having("kernel.c")), self.design.modules
        line = f"{self.design.op}: {built} of {len(modules)} modules have a kernel."
        if built == len(modules):
            return line
        upcoming = modules[built]
        return f"{line} Next is {upcoming}: mkop {self.design.op} --module {upcoming.number}"

    @functools.cached_property
    def reference(self) -> ModuleType:
        return references.load(self.path.with_name("reference.py"))

    @functools.cached_property
    def module_references(self) -> dict[Module, ModuleType]:
        written = self.having("reference.py")
        return {module: references.load(self.file(module, "reference.py")) for module in written}

    @functools.cached_property
    def cases(self) -> list[Case]:
        faults = Faults(str(self.path))
        found = list(cases(self.design, self.reference, self.contract, faults))
        faults.raise_errors()
        return found

    def whole(self, case: Case) -> Values:
        """The final outputs, by the operator's reference. Raises FieldError."""
        function = self.reference.reference
        return references.results_of(function, case.arguments, self.design.results, case)

    def exact(self, module: Module, values: Values, case: Case) -> Values:
        """A module's outputs, by its reference and not rounded. Raises FieldError."""
        function, who = self.module_references[module].reference, f"the reference of {module}"
        arguments = references.arguments_of(module, values)
        return references.results_of(function, arguments, module.outputs, case, who)

    def before(self, module: Module, case: Case) -> Values:
        """The case's inputs, with the earlier modules' outputs by their references."""
        modules = self.design.modules
        return self.extended(case.values, modules[: modules.index(module)], case)

    def extended(self, values: Values, modules: Sequence[Module], case: Case) -> Values:
        """With those modules' outputs by their references, each rounded to its dtype."""
        values = dict(values)
        for module in modules:
            exact = self.exact(module, values, case)
            values |= {p.key: quantise(exact[p.key], case.dtype_of(p)) for p in module.outputs}
        return values
