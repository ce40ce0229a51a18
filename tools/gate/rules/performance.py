"""BEN and RDY. They judge stored runs and time nothing, so every machine gives the same verdict."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from opwright.bench import baselines
from opwright.bench.artifact import Run
from opwright.registry import Entry
from tools.gate.evidence import Evidence, NoEvidenceError
from tools.gate.findings import REQUIRES_CI, REQUIRES_GPU
from tools.gate.rules import execution
from tools.gate.rules.verdicts import Rule, Verdict, gap, passed, without_gpu
from tools.workspace import BAZEL, run_command

_UNSIZED, _UNLIKE = "not sized to 1 to 2 ms", "not timed alike from C and Python"


def _commands(evidence: Evidence, device: str) -> str:
    contract = evidence.contract
    return (
        f"{BAZEL} run {contract.target('bench')} -- --device {device} --calibrate --lang both "
        f"--out DIR, then {run_command('//bench:update_baseline')} --from DIR --op {contract.name}"
    )


def _faults(evidence: Evidence, run: Run) -> dict[str, list[str]]:
    """The cases that keep a stored run from being a good baseline, by what is wrong with them."""

    def cases(test: Callable[..., bool]) -> list[str]:
        return [f"{m.dtype} {m.case}" for m in run.measurements if test(m)]

    return {
        "missing": baselines.missing_cases(evidence.contract, run),
        _UNSIZED: cases(lambda m: not m.is_calibrated),
        "noisy": baselines.noisy_cases(run),
        _UNLIKE: cases(lambda m: m.language_gap is None or m.languages_disagree),
    }


def _best_run(evidence: Evidence, device: str = "cpu") -> Run:
    """One good run is enough, whatever its SKU."""
    try:
        stored = baselines.load(Path(evidence.subject.baselines), evidence.contract.name)
    except ValueError as error:
        raise NoEvidenceError(
            str(error), f"restore {evidence.subject.baselines} from version control"
        ) from None
    if runs := [run for run in stored.values() if run.sku.device == device]:
        return min(runs, key=lambda run: sum(map(bool, _faults(evidence, run).values())))
    marks = REQUIRES_CI if device == "cpu" else f"{REQUIRES_GPU} {REQUIRES_CI}"
    raise NoEvidenceError(f"{marks} there is no {device} baseline", _commands(evidence, device))


def _judge(
    kinds: list[str] | None, message: str, evidence: Evidence, device: str = "cpu"
) -> Verdict:
    run = _best_run(evidence, device)
    for kind, cases in _faults(evidence, run).items():
        if cases and (kinds is None or kind in kinds):
            return gap(
                f"{REQUIRES_CI} in the baseline for {run.sku.id}, {kind}: {', '.join(cases[:6])}",
                _commands(evidence, device),
            )
    return passed(f"{message}, for {run.sku.id}")


def _gpu(evidence: Evidence) -> Verdict:
    verdict = without_gpu(evidence, "no GPU baseline was judged")
    return verdict or _judge(None, "calibrated and quiet", evidence, "cuda")


def _tests(evidence: Evidence) -> Verdict:
    if failing := ", ".join(execution.failing(evidence, {})):
        return gap(f"it is too early to optimise: {failing} must pass", "mend those findings first")
    return passed("the tests are green")


def _to_beat(evidence: Evidence) -> Verdict:
    run = _best_run(evidence, evidence.device if evidence.contract.cuda_dtypes else "cpu")
    built = Entry(evidence.contract.name, evidence.subject.build("python"))
    source = built.build_facts[run.sku.device]
    ratios = [m.speedup for m in run.measurements if m.speedup]
    figure = "its ratio to a copy, as no peer ran"
    if ratios:
        figure = f"{geometric_mean(ratios):.2f}x the fastest peer"
    age = "" if source == run.source_hash else "; it is of an earlier kernel"
    excuse = f"; it replaced a faster one: {run.slower_because}" * bool(run.slower_because)
    return passed(f"the baseline to beat is {figure}{age}{excuse}")


def _profiler(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    if not contract.bench:
        return gap("there is no case to profile", f"add `bench` to {contract.build_file}")
    run = evidence.python
    if run.profile_error:
        fix = f"mend what `{BAZEL} run {contract.target('bench')} -- --profile 0` reports"
        return gap(f"the profiling loop failed: {run.profile_error}", fix)
    if execution.expected_ranges(contract.name)[2] not in run.profile_ranges or not any(
        s.startswith(("ow_run_", "ow_fold_")) for s in evidence.symbols("--defined-only")
    ):
        return gap(
            "the profiling loop reaches no kernel with symbols",
            "build without --strip=always, and give `bench` a case that is not empty",
        )
    command = (
        f"{BAZEL} run --run_under='perf record -o /tmp/perf.data' {contract.target('bench')} "
        "-- --profile 5"
    )
    return passed(f"its loop runs the kernel, which has symbols: {command}")


RULES: dict[str, Rule] = {
    "BEN-baselined": partial(_judge, ["missing"], "an imported run has every case"),
    "BEN-calibrated": partial(_judge, [_UNSIZED], "each case takes 1 to 2 ms"),
    "BEN-quiet": partial(
        _judge, ["noisy", _UNLIKE], "noise is under 5%, and C and Python agree within 10%"
    ),
    "BEN-gpu": _gpu,
    "RDY-tests": _tests,
    "RDY-baseline": _to_beat,
    "RDY-profiler": _profiler,
}
