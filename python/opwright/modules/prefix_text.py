"""A prefix evaluation as a table, and as JSON."""

import math
from typing import Any

from opwright.modules.cases import Error
from opwright.modules.prefix import AMPLIFIES, WRONG, Errors, Report
from opwright.tabular import aligned

FORMAT_VERSION = 1
_LEGEND = """Each error is the largest absolute one, and then the largest share of what is allowed.
own: the kernel alone, on the references' inputs. total: with the kernels before it.
A result's total is with those kernels, and the references of the modules after."""


def conclusion(report: Report) -> str:
    if not (faulty := report.faulty):
        last = report.findings[-1].module
        return f"No module up to {last} is faulty, in {report.cases} cases."
    what = "it is wrong on correct inputs"
    if faulty.verdict != WRONG:
        what = "its own error is within the tolerance, but with it the results are not"
        if later := [f.module for f in report.findings if f.verdict == AMPLIFIES]:
            what += f", and {later[0]} only amplifies it"
    crash = f"\n{faulty.crash}" * bool(faulty.crash)
    return f"The first faulty one is {faulty.module}: {what}, at {faulty.first_failure}.{crash}"


def _cell(error: Error | None) -> str:
    return f"{error.absolute:.2g} {error.ratio:8.2g}x" if error else ""


def table(report: Report) -> str:
    rows = [("module", "verdict", "tensor", "own", "total")]
    for finding in report.findings:
        module = finding.module
        lines = [
            (port.name, _cell(finding.own.get(port)), _cell(finding.total.get(port)))
            for port in module.outputs
        ]
        lines += [(f"result {port.name}", "", _cell(e)) for port, e in finding.final.items()]
        heads = [(f"{module.number} {module.name}", finding.verdict), *[("", "")] * len(lines)]
        rows += [(*head, *line) for head, line in zip(heads, lines, strict=False)]
    grid = aligned(rows, 3)
    return "\n".join([report.subject.progress, "", grid, "", _LEGEND, "", conclusion(report)])


def _errors(errors: Errors) -> dict[str, Any]:
    def finite(value: float) -> float | None:
        return value if math.isfinite(value) else None

    return {
        port.name: {"absolute": finite(e.absolute), "ratio": finite(e.ratio), "passes": e.is_small}
        for port, e in errors.items()
    }


def to_json(report: Report) -> dict[str, Any]:
    modules = [
        {
            "module": finding.module.number,
            "name": finding.module.name,
            "verdict": finding.verdict,
            "own": _errors(finding.own),
            "total": _errors(finding.total),
            "results": _errors(finding.final),
            "first_failure": finding.first_failure or None,
            "crash": finding.crash or None,
        }
        for finding in report.findings
    ]
    return {
        "format_version": FORMAT_VERSION,
        "op": report.subject.design.op,
        "progress": report.subject.progress,
        "up_to": report.findings[-1].module.number,
        "cases": report.cases,
        "targets": report.targets,
        "first_faulty": report.faulty and report.faulty.module.number,
        "conclusion": conclusion(report),
        "modules": modules,
    }
