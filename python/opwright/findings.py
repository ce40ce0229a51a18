"""One verdict of the gate, or of opwright.verify."""

import textwrap
from dataclasses import dataclass

PASS, GAP, NOT_APPLICABLE = "PASS", "GAP", "N-A"
ORDER = {GAP: 0, NOT_APPLICABLE: 1, PASS: 2}


@dataclass(frozen=True)
class Finding:
    rule: str
    verdict: str
    message: str
    fix: str = ""  # for a GAP

    def __str__(self) -> str:
        lines = [self.message, *([f"Fix: {self.fix}"] if self.fix else [])]
        return (
            f"{self.verdict:4}  {self.rule:17}  "
            + textwrap.indent("\n".join(lines), " " * 25).lstrip()
        )
