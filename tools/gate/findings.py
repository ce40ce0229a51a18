"""The gate's verdicts, as text, Markdown or JSON."""

import html
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from opwright.findings import GAP, NOT_APPLICABLE, ORDER, PASS, Finding
from opwright.tabular import aligned, unpadded

REQUIRES_GPU, REQUIRES_CI = "[requires GPU]", "[requires CI]"
FORMATS = ("text", "markdown", "json")


@dataclass(frozen=True)
class Result:
    op: str
    phase: str
    findings: Sequence[Finding]

    @property
    def has_gaps(self) -> bool:
        return any(finding.verdict == GAP for finding in self.findings)

    @property
    def gaps_first(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: ORDER[finding.verdict])

    def verdict_of(self, family: str) -> str:
        own = {f.verdict for f in self.findings if f.rule.startswith(f"{family}-")}
        return next((verdict for verdict in (GAP, PASS) if verdict in own), NOT_APPLICABLE)

    def summary(self) -> str:
        counts = Counter(finding.verdict for finding in self.findings)
        state = "has gaps in" if self.has_gaps else "passes"
        line = (
            f"{self.op} {state} the {self.phase} gate: "
            f"{', '.join(f'{counts[v]} {v}' for v in ORDER)}."
        )
        unverified = any(
            f.rule in ("EXEC-gpu", "OPT-gpu") and REQUIRES_GPU in f.message for f in self.findings
        )
        return line + " CUDA is unverified on hardware." * unverified

    def to_json(self) -> dict[str, object]:
        findings = [asdict(finding) for finding in self.gaps_first]
        return {"op": self.op, "phase": self.phase, "findings": findings, "summary": self.summary()}


def _cell(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|]", r"\\\g<0>", html.escape(text, quote=False)).replace("\n", "<br>")


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    return unpadded([list(map(_cell, row)) for row in rows])


def build_errors(output: str) -> str:
    """The lines of Bazel's output that say what went wrong."""
    lines = [
        line
        for line in output.splitlines()
        if re.search(r"error|Error|Fix:|ERROR.*(no such|not declared)", line)
    ]
    return "\n".join(line[:240] for line in (lines or output.splitlines()[-8:])[:12])


def render(result: Result, style: str) -> str:
    if style == "json":
        return json.dumps(result.to_json(), indent=1)
    if style == "text":
        return "\n".join([*map(str, result.gaps_first), "", result.summary()])
    rows = [
        ("Verdict", "Rule", "Finding", "Fix"),
        *((f.verdict, f.rule, f.message, f.fix) for f in result.gaps_first),
    ]
    return "\n".join([markdown_table(rows), "", _cell(result.summary())])


def render_all(results: Sequence[Result], style: str) -> str:
    """The gaps, then one table: a row for each operator, and a column for each family of rules."""
    if style == "json":
        return json.dumps([result.to_json() for result in results], indent=1)
    families = dict.fromkeys(f.rule.partition("-")[0] for r in results for f in r.findings)
    rows = [["operator", *families], *([r.op, *map(r.verdict_of, families)] for r in results)]
    gaps = [
        Result(r.op, r.phase, [f for f in r.findings if f.verdict == GAP])
        for r in results
        if r.has_gaps
    ]
    details = [f"{gap.op}:\n\n{render(gap, style).rpartition(chr(10))[0]}" for gap in gaps]
    table = markdown_table(rows) if style == "markdown" else aligned(rows, len(rows[0]))
    return "\n".join([*details, table, "", *(result.summary() for result in results)])
