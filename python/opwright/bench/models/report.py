"""The model suite's runs as Markdown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from operator import attrgetter
from statistics import geometric_mean

from opwright.bench.artifact import noise_of
from opwright.bench.models.record import (
    EXPORTED,
    INDUCTORS,
    OUR_MODES,
    OURS,
    PACKED,
    RUNTIMES,
    Explanation,
    Kernel,
    ModelRun,
    Result,
)
from opwright.bench.options import MODEL_PEERS
from opwright.bench.table import duration
from opwright.tabular import aligned, unpadded

Runs = Sequence[ModelRun]
Column = Callable[[ModelRun], str]
Figure = Callable[[Result], float]
Rivals = Mapping[str, Sequence[str]]  # by title, the peers of which the best counts
_LISTED_KERNELS = 20
_AGAINST = {OURS: "Against", PACKED: "Packed, against", EXPORTED: "Exported, against"}


def _by_model(runs: Runs, text: Callable[[Result], str], more: dict[str, Column]) -> str:
    """A column for each contender, then `more`. Columns with no figure are left out."""

    def contender(name: str) -> Column:
        return lambda run: text(run.results[name]) if name in run.results else "-"

    columns = {name: contender(name) for name in (*OUR_MODES, *MODEL_PEERS)} | more
    cells = {title: [column(run) for run in runs] for title, column in columns.items()}
    kept = [[title, *column] for title, column in cells.items() if set(column) != {"-"}]
    models = ["Model", *(run.model for run in runs)]
    return aligned(list(zip(models, *kept, strict=True)), 1, "pipe")


def _ratio(run: ModelRun, mode: str, peers: Sequence[str], figure: Figure) -> float | None:
    """The least figure of `peers`, over ours. If one of them failed, the least is not known."""
    theirs = [figure(run.results[name]) for name in peers if name in run.results]
    if not theirs or mode not in run.results or set(peers) & set(run.failures):
        return None
    return min(theirs) / figure(run.results[mode])


def _ratios(rivals: Rivals, figure: Figure) -> dict[str, Column]:
    def column(mode: str, peers: Sequence[str]) -> Column:
        return lambda run: f"{ratio:.2f}x" if (ratio := _ratio(run, mode, peers, figure)) else "-"

    pairs = product(OUR_MODES, rivals.items())
    return {f"{_AGAINST[mode]} {title}": column(mode, peers) for mode, (title, peers) in pairs}


def _means(runs: Runs, rivals: Rivals, figure: Figure) -> Iterator[str]:
    for mode, (title, peers) in product(OUR_MODES, rivals.items()):
        if ratios := [ratio for run in runs if (ratio := _ratio(run, mode, peers, figure))]:
            yield (
                f"{_AGAINST[mode]} {title}, on {len(ratios)} of {len(runs)} models: geometric mean "
                f"{geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x."
            )


def _inductor_title(runs: Runs) -> str:
    ran = {name for run in runs for name in INDUCTORS if name in run.results}
    return ran.pop() if len(ran) == 1 else "the better Inductor"


def _run_time(runs: Runs) -> Iterator[str]:

    def noise(run: ModelRun) -> str:
        return f"{max((noise_of(r.samples) for r in run.results.values()), default=0):.0%}"

    rivals: dict[str, Sequence[str]] = {"eager": ["eager"], _inductor_title(runs): INDUCTORS}
    fastest = {"the fastest peer": MODEL_PEERS}
    rivals |= {"the faster runtime": RUNTIMES} | fastest
    seconds = attrgetter("seconds")
    ratios = _ratios(fastest, seconds)
    yield "Run time. A ratio is the peer's time over ours."
    yield _by_model(runs, lambda result: duration(result.seconds), ratios | {"Noise": noise})
    yield from _means(runs, rivals, seconds)


def _first_call(runs: Runs) -> Iterator[str]:
    def over_dynamo(run: ModelRun) -> str:
        ours, least = run.results.get(OURS), run.dynamo_seconds
        return f"{ours.warm_seconds / least:.2f} x {least:.1f}" if ours and least else "-"

    rivals, cold = {_inductor_title(runs): INDUCTORS}, attrgetter("cold_seconds")
    yield "First call in seconds, with empty caches / with warm ones. The ratio is of the former."
    yield _by_model(
        runs,
        lambda result: f"{result.cold_seconds:.1f} / {result.warm_seconds:.1f}",
        _ratios(rivals, cold) | {"Ours warm, over Dynamo's": over_dynamo},
    )
    yield from _means(runs, rivals, cold)


def _memory(runs: Runs) -> Iterator[str]:
    def ours(size: Callable[[ModelRun, Explanation], int]) -> Column:
        return lambda run: f"{size(run, run.explanation) / 1e6:.1f}" if run.explanation else "-"

    yield "Memory beyond the model in MB: the peak of a call / what is kept between calls."
    yield _by_model(
        runs,
        lambda result: f"{result.peak_bytes / 1e6:.1f} / {result.kept_bytes / 1e6:.0f}",
        {
            "Our packed weights": ours(lambda _, own: own.packed_bytes),
            "Our workspace": ours(lambda _, own: own.workspace_bytes),
            "Our peak + workspace": ours(
                lambda run, own: run.results[OURS].peak_bytes + own.workspace_bytes
            ),
        },
    )


def _profile(model: str, kernels: Sequence[Kernel]) -> Iterator[str]:
    ranked = sorted(kernels, key=lambda kernel: -kernel.seconds)
    if rest := ranked[_LISTED_KERNELS:]:
        totals = sum(kernel.calls for kernel in rest), sum(kernel.seconds for kernel in rest)
        ranked[_LISTED_KERNELS:] = [Kernel(f"{len(rest)} others", [], *totals)]
    total = sum(kernel.seconds for kernel in kernels) or 1
    rows = [
        [
            *(kernel.name, str(kernel.calls), duration(kernel.seconds)),
            *(f"{kernel.seconds / total:.1%}", ", ".join(dict.fromkeys(kernel.operators))),
        ]
        for kernel in ranked
    ]
    yield f"Kernels of {model}."
    yield unpadded([["Kernel", "Calls", "Time", "Share", "Operators"], *rows])


def _remarks(run: ModelRun) -> Iterator[str]:
    for name, reason in run.failures.items():
        yield f"{name} has no figures for {run.model}: {reason}"
    if run.explanation and run.explanation.fallbacks:
        yield f"In {run.model}, eager ran these for us: {'; '.join(run.explanation.fallbacks)}."


def render(runs: Runs, profile: bool) -> str:
    parts = []
    for sku in dict.fromkeys(run.sku for run in runs):
        own = [run for run in runs if run.sku == sku]
        versions = dict.fromkeys(" ".join(pair) for run in own for pair in run.versions.items())
        parts += [f"{sku}; {', '.join(versions)}.", *_run_time(own), *_first_call(own)]
        parts += _memory(own)
        for run in own:
            if profile and run.explanation and run.explanation.profile:
                parts += _profile(run.model, run.explanation.profile)
        parts += [remark for run in own for remark in _remarks(run)]
    return "\n\n".join(parts) + "\n"
