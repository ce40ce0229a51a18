"""The before-and-after tables, above the findings."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from opwright.bench.table import duration
from opwright.tabular import aligned
from tools.gate import findings
from tools.gate.optimise.cuda import KernelChange
from tools.gate.optimise.measure import Row

_RESOURCES = {
    "registers": "registers",
    "spills": "spills",
    "local_bytes": "local bytes",
    "shared_bytes": "shared bytes",
}


@dataclass(frozen=True)
class Report:
    result: findings.Result
    base: str  # the commit
    rows: Sequence[Row] = ()
    kernels: Sequence[KernelChange] = ()
    machines: Mapping[str, str] = field(default_factory=dict)  # by device


def size(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if abs(count) >= 1e6 else f"{count / 1e3:.0f} kB"


def _change(before: object, after: object) -> str:
    return str(after) if before == after else f"{before} → {after}"


def _cells(row: Row) -> list[str]:
    timing = ["-"] * 5
    if effect := row.effect:
        low, high = effect.interval
        timing = [*map(duration, effect.seconds), f"{effect.speedup:.2f}x"]
        timing += [f"{low:.2f} to {high:.2f}", effect.verdict]
    memory = _change(*(size(sum(kinds.values())) for kinds in row.memory))
    return [row.op, row.dtype, row.case, *timing, memory]


def _kernel_cells(change: KernelChange) -> list[str]:
    figures = [
        _change(*(getattr(each, name, "none") for each in (change.before, change.after)))
        for name in _RESOURCES
    ]
    return [change.op, change.kernel, f"sm_{change.architecture}", *figures]


def _tables(report: Report) -> list[tuple[str, list[list[str]]]]:
    """Each with its title."""
    header = ["operator", "dtype", "case", "before", "after", "speed-up", "interval", "verdict"]
    tables = [
        (
            f"The working tree against {report.base[:12]}, on {machine}:",
            [[*header, "peak memory"], *map(_cells, rows)],
        )
        for device, machine in report.machines.items()
        if (rows := [row for row in report.rows if row.device == device])
    ]
    if kernels := [kernel for kernel in report.kernels if kernel.before != kernel.after]:
        title = f"The CUDA kernels whose resources differ from those in {report.base[:12]}:"
        header = ["operator", "kernel", "for", *_RESOURCES.values()]
        tables.append((title, [header, *map(_kernel_cells, kernels)]))
    return tables


def _case_json(row: Row) -> dict[str, object]:
    record: dict[str, object] = {k: getattr(row, k) for k in ("op", "device", "dtype", "case")}
    if effect := row.effect:
        record |= {
            "seconds": dict(zip(("before", "after"), effect.seconds, strict=True)),
            "speedup": effect.speedup,
            "interval": [end if math.isfinite(end) else None for end in effect.interval],
            "verdict": effect.verdict,
            "rounds": len(effect.rounds),
        }
    return record | {"memory": dict(zip(("before", "after"), row.memory, strict=True))}


def render(report: Report, style: str) -> str:
    if style == "json":
        more = {
            "base": report.base,
            "machines": report.machines,
            "cases": list(map(_case_json, report.rows)),
            "kernels": list(map(asdict, report.kernels)),
        }
        return json.dumps(report.result.to_json() | more, indent=1)
    tables = [
        f"{title}\n\n{findings.markdown_table(rows) if style == 'markdown' else aligned(rows, 3)}"
        for title, rows in _tables(report)
    ]
    return "\n\n".join([*tables, findings.render(report.result, style)])
