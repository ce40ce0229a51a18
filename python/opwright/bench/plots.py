"""The plots of the HTML page, as inline SVG. They need the extra `report`."""

import io
import math
import re
from collections.abc import Sequence
from html import escape

from matplotlib import style
from matplotlib.figure import Figure

from opwright.bench.artifact import Measurement, Run
from opwright.contract.text import printable

_STYLE = (
    "default",  # whatever the user's matplotlibrc says
    {"svg.fonttype": "none", "text.parse_math": False},  # text stays text
    {"svg.hashsalt": "opwright"},  # the same runs give the same page
    {"font.size": 8, "axes.grid": True, "axes.axisbelow": True, "grid.color": "#dde2e6"},
)
_MARKERS = "os^Dv"  # one for each round of the ten colours
_OPENING = re.compile(r'\A.*?<svg .*?(viewBox=".*?").*?>', re.DOTALL)
_POINT = re.compile(r'<g id="case-(\d+)">')


def _label(run: Run, m: Measurement) -> str:
    return printable(f"{run.op} {m.dtype} {m.case}")


def _svg(figure: Figure) -> str:
    """Without the prologue and the namespaces, which an HTML page does not need."""
    file, metadata = io.StringIO(), dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(file, format="svg", bbox_inches="tight", metadata=metadata)
    return _OPENING.sub(r"<svg \1>", file.getvalue())


@style.context(_STYLE)
def speedups(runs: Sequence[Run]) -> str:
    """A bar for each case, from 1 to its ratio to the fastest peer."""
    bars = [
        (_label(run, m)[:76], m.speedup, f"C{k}")
        for k, run in enumerate(runs)
        for m in run.measurements
        if m.speedup
    ]
    if not bars:
        return "<p>No peer ran.</p>"
    labels, ratios, colours = zip(*bars, strict=True)
    figure = Figure((6, 0.2 * len(bars)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_xscale("log", base=2)
    drawn = axes.barh(range(len(bars)), [r - 1 for r in ratios], left=1, color=colours)
    axes.bar_label(drawn, [f"{ratio:.2f}x" for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(bars)), labels)
    axes.set(xlim=(min(1, *ratios) / 2, max(1, *ratios) * 2), ylim=(len(bars) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.yaxis.grid(False)
    return _svg(figure)


@style.context(_STYLE)
def roofline(runs: Sequence[Run]) -> str:
    """A point for each case that does arithmetic. Its label shows when the pointer is on it."""
    figure, labels = Figure((9, 5)), list[str]()
    axes = figure.subplots()
    for k, run in enumerate(runs):
        look = f"C{k % 10}{_MARKERS[k // 10 % len(_MARKERS)]}"
        for n, m in enumerate(m for m in run.measurements if m.flops):
            x, y = m.flops / m.bytes, m.flops / m.seconds / 1e9
            axes.loglog(x, y, look, base=2, gid=f"case-{len(labels)}", label="" if n else run.op)
            labels.append(_label(run, m))
    if not labels:
        return ""
    bandwidth = max(m.bytes / m.traffic_seconds for run in runs for m in run.measurements) / 1e9
    peak = max(run.peak_flops or 0 for run in runs) / 1e9
    corners = sorted([*axes.get_xlim(), *[peak / bandwidth] * bool(peak)])
    axes.plot(corners, [min(x * bandwidth, peak or math.inf) for x in corners], color="black")
    axes.set(xlabel="operations for each byte read or written", ylabel="GFLOP/s")
    axes.xaxis.set_major_formatter("{x:.3g}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    svg = _POINT.sub(lambda g: f"<g><title>{escape(labels[int(g[1])])}</title>", _svg(figure))
    ceiling = f", and the peak of {peak:.0f} GFLOP/s in float32" * bool(peak)
    return (
        f"<p>The roof is the fastest copy's or read's {bandwidth:.0f} GB/s{ceiling}. Operations "
        f"are the contract's estimate.</p>\n{svg}"
    )
