"""What a run of the matrix found."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

from opwright.contract import Contract
from opwright.testing.case import Case


class Fault(Enum):
    CRASH = "crashed"
    WRONG = "gave a wrong result"
    OVERRUN = "wrote outside a tensor"
    INPUT_CHANGED = "changed an input"
    VARIES = "gave other bits on another ISA or thread count"
    LAYOUT = "gave other bits for planar than for interleaved"
    REFUSED = "refused a declared call"
    NOT_REFUSED = "did not refuse an undeclared call clearly"


@dataclass(frozen=True)
class Failure:
    fault: Fault
    case: Case
    target: str
    detail: str

    def describe(self, contract: Contract, command: str) -> str:
        """`command` repeats a case, whose id takes the place of `{}`."""
        return "\n".join(
            [
                f"{contract.name} {self.fault.value} ({self.target}):",
                *(f"  {line}" for line in self.detail.splitlines()),
                "The smallest failing case:",
                *(f"  {line}" for line in self.case.describe(contract)),
                f"Repeat it with: {command.replace('{}', self.case.id)}",
            ]
        )


@dataclass
class Report:
    targets: list[str] = field(default_factory=list)
    compared: int = 0
    refused: int = 0
    skipped: list[str] = field(default_factory=list)  # cases that there was no memory for
    failures: list[Failure] = field(default_factory=list)
    worst: dict[str, float] = field(default_factory=dict)  # ULPs by dtype
    slack: dict[str, list[float]] = field(default_factory=dict)  # each case's Verdict.slack
    # How many compared cases had each (field, value), such as ("layout", "CHW").
    variants: Counter[tuple[str, object]] = field(default_factory=Counter)

    def summary(self) -> str:
        errors = ", ".join(f"{dtype} {worst:.2f}" for dtype, worst in self.worst.items() if worst)
        parts = [f"{self.compared} cases compared", f"{self.refused} refused"]
        parts += [f"{len(self.skipped)} skipped for lack of memory"] if self.skipped else []
        parts += [f"{len(self.failures)} FAILED"] if self.failures else []
        return ", ".join(parts) + (
            f"; worst ULP: {errors}" if errors else "" if self.failures else "; bit-exact"
        )
