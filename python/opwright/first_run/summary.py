"""What a folder says, in short."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from opwright.bench.artifact import Run
from opwright.first_run.folder import CUT_SHORT, FAILED, NOISY, PASSED, SKIPPED, Outcome, Step
from opwright.first_run.targets import SHARE_OF_COPY, TARGETS
from opwright.tabular import aligned

NOT_REACHED = "not reached"
_VERDICTS = (PASSED, FAILED, SKIPPED, NOISY, CUT_SHORT, NOT_REACHED)
_Outcomes = Mapping[Step, Outcome]


def _counts(outcomes: _Outcomes) -> str:
    verdicts = defaultdict(list)
    for step, outcome in outcomes.items():
        verdicts[step.kind].append(outcome.verdict)
    rows = [[kind, *(own.count(v) or "-" for v in _VERDICTS)] for kind, own in verdicts.items()]
    return aligned([["operators in", *_VERDICTS], *rows], 1)


def _grouped(title: str, remarks: Sequence[tuple[Step, str]]) -> Iterator[str]:
    """Each remark once, with the operators that it is true of."""
    ops = defaultdict(list)
    for step, text in remarks:
        ops[step.kind, text].append(step.op)
    lines = [
        f"{kind} of {', '.join(names)}" + f": {text}" * bool(text)
        for (kind, text), names in ops.items()
    ]
    if lines:
        wrapper = textwrap.TextWrapper(100, initial_indent="  ", subsequent_indent="      ")
        yield "\n".join([title, *map(wrapper.fill, lines)])


def _judged(share: float, target: float | None) -> list[str]:
    if target is None:
        return [f"{share:.0%}", "-", ""]
    return [f"{share:.0%}", f"{target:.0%}", "met" if share >= target else "MISSED"]


def _speeds(outcomes: _Outcomes, runs: Sequence[Run]) -> Iterator[str]:
    rows = [
        [step.op, name + " (noisy)" * noisy, target.peer, *_judged(share, target.share)]
        for step, outcome in outcomes.items()
        if step.kind == "targets" and (target := TARGETS[step.op])
        for name, (share, noisy) in outcome.data.items()
    ]
    for run in (run for run in runs if run.sku.device == "cuda"):
        bound = [m for m in run.measurements if m.bound(run.peak_flops).resource == "bandwidth"]
        if worst := min(bound, key=lambda m: m.share_of_copy, default=None):
            judged = _judged(worst.share_of_copy, SHARE_OF_COPY)
            rows.append([run.op, f"{worst.dtype} {worst.case}", "a copy", *judged])
    if rows:
        yield "The targets are for an H100. Against a copy, an operator's slowest case counts."
        yield aligned([["operator", "case", "against", "speed", "target", ""], *rows], 3)


def render(device: str, outcomes: _Outcomes, runs: Sequence[Run]) -> str:
    def having(verdict: str) -> list[tuple[Step, str]]:
        return [(step, o.detail) for step, o in outcomes.items() if o.verdict == verdict]

    notes = [(step, note) for step, outcome in outcomes.items() for note in outcome.notes]
    parts = [
        f"Opwright on {device}",
        _counts(outcomes),
        *_grouped("FAILED. See logs/STEP-OPERATOR.log.", having(FAILED)),
        *_grouped("Skipped", having(SKIPPED)),
        *_grouped("Left out or doubtful in the other steps", notes),
        *_grouped("Too noisy to import", having(NOISY)),
        *_grouped("Cut short", having(CUT_SHORT)),
        *_grouped("Not reached for lack of time", having(NOT_REACHED)),
        *_speeds(outcomes, runs),
        f"Ready to import as baselines: {len(runs)} of "
        f"{sum(step.kind == 'bench' for step in outcomes)} operators.",
    ]
    return "\n\n".join(parts) + "\n"
