"""What is wrong with a module file, each thing with its line and its fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from opwright.contract.errors import FieldError
from opwright.contract.text import printable


@dataclass(frozen=True, order=True)
class Fault:
    line: int
    rule: str
    problem: str
    fix: str
    is_warning: bool = False


@dataclass
class Faults:
    path: str
    found: set[Fault] = field(default_factory=set)

    def add(self, line: int, rule: str, problem: str, fix: str) -> None:
        self.found.add(Fault(line, rule, printable(problem), printable(fix)))

    def warn(self, line: int, rule: str, problem: str, fix: str) -> None:
        self.found.add(Fault(line, rule, printable(problem), printable(fix), is_warning=True))

    @contextmanager
    def at(self, line: int, rule: str = "format") -> Iterator[None]:
        """Records a FieldError of the block, and goes on after it."""
        try:
            yield
        except FieldError as error:
            self.add(line, rule, error.problem, error.fix)

    @property
    def errors(self) -> list[Fault]:
        return sorted(fault for fault in self.found if not fault.is_warning)

    def describe(self, fault: Fault) -> str:
        kind = "warning" if fault.is_warning else "error"
        return (
            f"{self.path}:{fault.line}: {kind} [{fault.rule}]: {fault.problem}.\n"
            f"  Fix: {fault.fix}."
        )

    def __str__(self) -> str:
        return "\n".join(map(self.describe, sorted(self.found)))

    def raise_errors(self) -> None:
        if self.errors:
            raise ValueError("\n".join(map(self.describe, self.errors)))
