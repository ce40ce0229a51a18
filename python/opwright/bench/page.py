"""Runs as one HTML page that needs nothing else."""

from collections.abc import Iterator, Sequence
from html import escape

from opwright.bench import plots, table
from opwright.bench.artifact import Run
from opwright.tabular import aligned

_HEAD = """\
<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>Opwright benchmarks</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2329; background: #fff }
body { max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
svg { width: 100%; height: auto }
table { display: block; overflow-x: auto; border-collapse: collapse; font-size: 13px }
td, th { padding: 2px 8px; text-align: left; white-space: nowrap; border-bottom: 1px solid #dde2e6 }
</style>
<h1>Opwright benchmarks</h1>"""


def _section(runs: Sequence[Run]) -> Iterator[str]:
    yield f"<h2>{escape(str(runs[0].sku))}</h2>"
    yield from (f"<p>{escape(line)}</p>" for line in table.summary(runs))
    yield aligned(table.operator_rows(runs), 1, "html")
    yield "<h3>Speed-up over the fastest peer</h3>"
    yield plots.speedups(runs)
    yield "<h3>Roofline</h3>"
    yield plots.roofline(runs)
    yield "<h3>Measurements</h3><p>A ratio is the peer's time over ours.</p>"
    yield aligned(table.rows(runs), 4, "html")


def render(runs: Sequence[Run]) -> str:
    body = [part for group in table.by_sku(runs) for part in _section(group)]
    return "\n".join([_HEAD, *body, "</html>\n"])
