"""Runs as text."""

import statistics
from collections.abc import Iterable, Iterator, Sequence

from opwright.bench.artifact import Measurement, Run, case_name
from opwright.bench.baselines import Change
from opwright.bench.options import PEERS
from opwright.tabular import aligned


def duration(seconds: float) -> str:
    return (
        f"{seconds * 1e3:.2f} ms"
        if seconds >= 1e-3
        else f"{seconds * 1e6:.{1 if seconds < 1e-4 else 0}f} us"
    )


def _ratio(value: float | None) -> str:
    return f"{value:.2f}x" if value else "-"


def _remarks(run: Run, m: Measurement) -> str:
    remarks = ["NOISY"] * m.noisy + ["C AND PYTHON DISAGREE"] * m.languages_disagree
    return ", ".join(remarks + ["NOT CALIBRATED"] * (run.calibrated and not m.is_calibrated))


def rows(runs: Sequence[Run]) -> list[list[str]]:
    """A header, and a row for each measurement."""
    pairs = [(run, m) for run in runs for m in run.measurements]
    peers = [name for name in PEERS if any(name in m.peers for _, m in pairs)]
    both = any(m.language_gap is not None for _, m in pairs)
    table = [["operator", "dtype", "case", "agreement", "time", *["from C"] * both, *peers]]
    table[0] += ["fastest", "bound by", "share", "noise", ""]
    for run, m in pairs:
        case = case_name(m.bench_case) if run.calibrated else m.case
        bound = m.bound(run.peak_flops)
        row = [run.op, m.dtype, case, m.agreement.partition(":")[0], duration(m.seconds)]
        row += [duration(statistics.median(m.samples["c"])) if "c" in m.samples else "-"] * both
        row += [_ratio(m.peers.get(name, 0) / m.seconds) for name in peers]
        row += [_ratio(m.speedup), bound.resource, f"{bound.share:.0%}", f"{m.noise:.1%}"]
        table.append([*row, _remarks(run, m)])
    return table


def _speedups(run: Run, dtype: str | None = None) -> list[float]:
    return [m.speedup for m in run.measurements if m.speedup and dtype in (None, m.dtype)]


def _mean(ratios: Sequence[float]) -> str:
    return _ratio(statistics.geometric_mean(ratios) if ratios else None)


def _shares(run: Run, resource: str) -> str:
    bounds = [m.bound(run.peak_flops) for m in run.measurements]
    shares = [bound.share for bound in bounds if bound.resource == resource]
    ends = [f"{end(shares):.0%}" for end in (min, max)] if shares else ["-"]
    return " to ".join(dict.fromkeys(ends))


def operator_rows(runs: Sequence[Run]) -> list[list[str]]:
    """A header, and for each operator its geometric means and its shares of the roofline."""
    header = ["operator", "cases", "mean", "float32", "lowest", "of bandwidth", "of FMA peak"]
    return [header] + [
        [
            *(run.op, str(len(run.measurements))),
            *(_mean(_speedups(run)), _mean(_speedups(run, "float32"))),
            _ratio(min(_speedups(run), default=None)),
            *(_shares(run, "bandwidth"), _shares(run, "arithmetic")),
        ]
        for run in runs
    ]


def summary(runs: Sequence[Run]) -> Iterator[str]:
    if ratios := [ratio for run in runs for ratio in _speedups(run)]:
        yield (
            f"Against the fastest peer of each case: geometric mean {_mean(ratios)}, lowest "
            f"{_ratio(min(ratios))}."
        )
        every, float32 = (
            [statistics.geometric_mean(own) for run in runs if (own := _speedups(run, dtype))]
            for dtype in (None, "float32")
        )
        yield (
            f"Over operators, each counted once: geometric mean {_mean(every)}, lowest "
            f"{_ratio(min(every))}" + (f"; in float32 alone {_mean(float32)}." if float32 else ".")
        )
    if peak := max(run.peak_flops or 0 for run in runs):
        yield (
            f"A share is of the peak of {peak / 1e9:.0f} GFLOP/s in float32, or of the speed of "
            "just moving as many bytes, whichever bounds the case."
        )
    agreements = {(run.op, m.agreement) for run in runs for m in run.measurements}
    yield from sorted(f"{op} was {how}." for op, how in agreements if ":" in how)


def by_sku(runs: Iterable[Run]) -> list[list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.sku.id, []).append(run)
    return list(groups.values())


def render(runs: Sequence[Run]) -> str:
    lines = []
    for group in by_sku(runs):
        title = f"{group[0].sku}. A ratio is the peer's time over ours."
        tables = aligned(rows(group), 4), aligned(operator_rows(group), 1)
        lines += [*(f"{part}\n" for part in (title, *tables)), *summary(group)]
    return "\n".join(lines)


def render_changes(op: str, changes: Sequence[Change]) -> str:
    table = [["operator", "dtype", "case", "against", "baseline", "now", "noise", ""]]
    for c in changes:
        figures = _ratio(c.before), _ratio(c.after), f"{c.margin:.0%}"
        table.append([op, c.now.dtype, c.now.case, c.peer, *figures, "REGRESSION" * c.regressed])
    return aligned(table, 4)
