"""Runs as one HTML page that needs nothing else."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape

from opwright.bench import table
from opwright.bench.artifact import Measurement, Run

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2329; background: #fff }
body { max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
svg { width: 100%; height: auto; font: 12px system-ui, sans-serif } svg text { fill: #1c2329 }
.grid { stroke: #dde2e6 } .mark { stroke: #1c2329; fill: none }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; white-space: nowrap }
td, th { padding: 2px 8px; text-align: right; border-bottom: 1px solid #dde2e6 }
.text { text-align: left }
"""
_WIDTH = 1000
_Point = tuple[str, Run, Measurement]  # with its colour


def _log_axis(
    values: Sequence[float], start: float, end: float
) -> tuple[Callable[[float], float], list[float]]:
    """The position of a value, and the powers of two to mark."""
    low, high = math.floor(math.log2(min(values)) - 0.05), math.ceil(math.log2(max(values)) + 0.05)
    ticks = [2.0**power for power in range(low, high + 1)]
    return lambda value: start + (math.log2(value) - low) / (high - low) * (end - start), ticks


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _line(kind: str, x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<line class="{kind}" x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"/>'


def _label(run: Run, m: Measurement) -> str:
    return f"{run.op} {m.dtype} {m.case}"


def _speedups(points: Sequence[_Point]) -> Iterator[str]:
    bars = [(colour, _label(run, m), m.speedup) for colour, run, m in points if m.speedup]
    if not bars:
        yield "<p>No peer ran.</p>"
        return
    x_of, ticks = _log_axis([1, *(ratio for _, _, ratio in bars)], 480, _WIDTH - 50)
    bottom = 20 * len(bars) + 8
    yield f'<svg viewBox="0 0 {_WIDTH} {bottom + 22}" role="img" aria-label="Speed-ups">'
    for tick in ticks:
        yield _line("mark" if tick == 1 else "grid", x_of(tick), 0, x_of(tick), bottom) + _text(
            x_of(tick), bottom + 15, f"{tick:g}x", "middle"
        )
    for k, (colour, label, ratio) in enumerate(bars):
        left, right = sorted([x_of(1), x_of(ratio)])
        yield (
            f'<rect x="{left:.1f}" y="{20 * k + 6}" width="{right - left:.1f}" height="14" '
            f'fill="{colour}"/>'
        )
        yield _text(470, 20 * k + 17, label[:76], "end") + _text(
            right + 5, 20 * k + 17, f"{ratio:.2f}x"
        )
    yield "</svg>"


def _roofline(points: Sequence[_Point], legend: dict[str, str]) -> Iterator[str]:
    spots = [
        (colour, _label(run, m), m.flops / m.bytes, m.flops / m.seconds / 1e9)
        for colour, run, m in points
        if m.flops
    ]
    if not spots:
        return
    bandwidth = max(m.bytes / m.traffic_seconds for _, _, m in points) / 1e9
    peak = max((run.peak_flops or 0) for _, run, _ in points) / 1e9 or math.inf
    ridge = [peak / bandwidth] if peak < math.inf else []
    x_of, x_ticks = _log_axis([spot[2] for spot in spots] + ridge, 60, _WIDTH - 170)
    roof = [(x, min(x * bandwidth, peak)) for x in sorted([x_ticks[0], *ridge, x_ticks[-1]])]
    y_of, y_ticks = _log_axis([spot[3] for spot in spots] + [y for _, y in roof], 400, 24)
    ceiling = f", and the peak of {peak:.0f} GFLOP/s in float32" if ridge else ""
    yield (
        f"<p>The roof is the fastest copy's or read's {bandwidth:.0f} GB/s{ceiling}. Operations "
        "are the contract's estimate.</p>"
    )
    height = max(444, 30 + 18 * len(legend))
    yield f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="Roofline">'
    for tick in x_ticks:
        yield _line("grid", x_of(tick), 24, x_of(tick), 400) + _text(
            x_of(tick), 416, f"{tick:.3g}", "middle"
        )
    for tick in y_ticks:
        yield _line("grid", 60, y_of(tick), _WIDTH - 170, y_of(tick)) + _text(
            54, y_of(tick) + 4, f"{tick:g}", "end"
        )
    yield _text(445, 438, "operations for each byte read or written", "middle") + _text(
        4, 12, "GFLOP/s"
    )
    yield (
        '<polyline class="mark" '
        f'points="{" ".join(f"{x_of(x):.1f},{y_of(y):.1f}" for x, y in roof)}"/>'
    )
    for colour, label, x, y in spots:
        yield (
            f'<circle cx="{x_of(x):.1f}" cy="{y_of(y):.1f}" r="5" fill="{colour}" '
            f'opacity=".8"><title>{escape(label)}</title></circle>'
        )
    for k, (op, colour) in enumerate(legend.items()):
        yield f'<circle cx="{_WIDTH - 150}" cy="{34 + 18 * k}" r="5" fill="{colour}"/>' + _text(
            _WIDTH - 140, 38 + 18 * k, op
        )
    yield "</svg>"


def _table(rows: Sequence[Sequence[str]], left: int) -> Iterator[str]:
    """The first row is the header, and the first `left` columns are text."""
    yield '<div class="scroll"><table>'
    for k, row in enumerate(rows):
        tag = "td" if k else "th"
        starts = [f'<{tag} class="text">'] * left + [f"<{tag}>"] * (len(row) - left)
        cells = (f"{start}{escape(cell)}</{tag}>" for start, cell in zip(starts, row, strict=True))
        yield f"<tr>{''.join(cells)}</tr>"
    yield "</table></div>"


def _section(runs: Sequence[Run]) -> Iterator[str]:
    # Steps of the golden angle keep neighbours apart, however many operators there are.
    colours = {run.op: f"hsl({(208 + 137.5 * k) % 360:.0f} 65% 42%)" for k, run in enumerate(runs)}
    points = [(colours[run.op], run, m) for run in runs for m in run.measurements]
    yield f"<h2>{escape(str(runs[0].sku))}</h2>"
    yield from (f"<p>{escape(line)}</p>" for line in table.summary(runs))
    yield from _table(table.operator_rows(runs), 1)
    yield "<h3>Speed-up over the fastest peer</h3>"
    yield from _speedups(points)
    yield "<h3>Roofline</h3>"
    yield from _roofline(points, colours)
    yield "<h3>Measurements</h3><p>A ratio is the peer's time over ours.</p>"
    yield from _table(table.rows(runs), 4)


def render(runs: Sequence[Run]) -> str:
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Opwright '
        "benchmarks</title>"
    )
    body = [line for group in table.by_sku(runs) for line in _section(group)]
    return "\n".join(
        [
            f'<!doctype html><html lang="en">{head}<style>{_STYLE}</style><h1>Opwright '
            "benchmarks</h1>",
            *body,
            "</html>\n",
        ]
    )
