"""What a verification found."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from opwright.findings import GAP, ORDER, Finding

# By the kind of an Outcome: what holds if no case has it, and else what to do.
RULES = {
    "values": (
        "the results are the reference's",
        "mend it, or narrow the cases if this is by design",
    ),
    "unwritten": ("every element is written", "cover the tails, and clear what is added to"),
    "bounds": ("no write outside a tensor was seen", "mask the tails, and follow the strides"),
    "inputs": ("no other input changes", "work on a copy, or name the argument in `writes`"),
    "aliases": ("each result has memory of its own", "allocate the result in each call"),
    "remembered": ("new values at an old address give a new result", "remove the cache"),
    "repeatable": (
        "a second call gives the same bits",
        "look for a race, or for state that is kept",
    ),
    "streams": ("no work is left running", "launch on the current stream, or wait for the work"),
    "gradients": ("the gradients are the reference's", "mend the backward pass"),
    "crashes": ("nothing crashed", "mask the tails, and check sizes, strides and alignment"),
    "hangs": ("every call returned", "look for a loop that never ends, or raise `timeout`"),
    "examples": ("it takes its examples", "mend it, or give examples that it supports"),
}


@dataclass(frozen=True)
class Failure(Finding):
    script: str = ""  # it repeats the smallest failing case


@dataclass(frozen=True)
class Report:
    name: str
    findings: Sequence[Finding]  # the gaps first
    compared: int

    @staticmethod
    def of(name: str, findings: Sequence[Finding], compared: int) -> "Report":
        return Report(name, sorted(findings, key=lambda finding: ORDER[finding.verdict]), compared)

    @property
    def ok(self) -> bool:
        return not any(finding.verdict == GAP for finding in self.findings)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def failures(self) -> list[Failure]:
        return [finding for finding in self.findings if isinstance(finding, Failure)]

    def summary(self) -> str:
        counts = Counter(finding.verdict for finding in self.findings)
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ORDER)
        return f"{self.name} {'passes' if self.ok else 'fails'}: {tally}."

    def to_json(self) -> str:
        findings = list(map(asdict, self.findings))
        whole = {"op": self.name, "phase": "verify", "ok": self.ok, "findings": findings}
        return json.dumps(whole | {"summary": self.summary()}, indent=1)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), "", self.summary()])

    __repr__ = __str__
