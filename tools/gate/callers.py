"""Whether a call's results depend on another call, made at the same time or just before."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from opwright.contract.dtypes import DTYPES
from opwright.testing import numerics
from opwright.testing.case import Case, Tensor
from opwright.testing.runner import CrashError, Outcome, Runner, Settings
from tools.gate.evidence import Evidence

Results = list[np.ndarray]
_CASES = 8  # for each dtype
# Two calls are repeated until they have had this many elements, so that short ones overlap too.
_ELEMENTS, _MOST_ROUNDS = 1 << 21, 200


@dataclass(frozen=True)
class Trial:
    pairs: int
    problem: str = ""


def _twin(case: Case) -> Case:
    """The same call, with its data in reverse order. Indices and offsets stay as they are."""
    twins: dict[int, Tensor] = {}

    def turned(value: object) -> object:
        if not isinstance(value, Tensor) or value.values is None:
            return value
        is_data = value.dtype == case.dtype or DTYPES[value.dtype].precision
        values = np.flip(value.values) if is_data else value.values
        return twins.setdefault(id(value), replace(value, values=values))

    arguments = {name: turned(value) for name, value in case.arguments.items()}
    outputs = tuple(twins.get(id(out), out) for out in case.outputs)
    return replace(case, arguments=arguments, outputs=outputs, rest=tuple(map(_twin, case.rest)))


def _chosen(cases: Sequence[Case]) -> list[Case]:
    """Spread over the sizes, the largest first."""
    usable = [
        case
        for case in cases
        if not case.refusal and "/wide" not in case.id and any(all(t.shape) for t in case.outputs)
    ]
    usable.sort(key=lambda case: case.size)
    places = {(len(usable) - 1) * k // _CASES for k in range(1, _CASES + 1) if usable}
    return [usable[place] for place in sorted(places, reverse=True)]


def _alone(runner: Runner, case: Case, isa: str) -> Results:
    """Its results on a new thread, which has no thread-local state; none if it fails."""
    try:
        return runner.run_together([case], Settings(isa), rounds=1)[0].outputs
    except CrashError:
        return []


def _agree(got: Sequence[Outcome], wanted: Mapping[Case, Results]) -> bool:
    return not any(
        outcome.status
        or any(
            a.shape != b.shape or numerics.differs(a, b).any()
            for a, b in zip(outcome.outputs, own, strict=True)
        )
        for outcome, own in zip(got, wanted.values(), strict=True)
    )


def _problem(runner: Runner, wanted: Mapping[Case, Results], isa: str) -> str:
    # The second gets the addresses that the first has just freed.
    if not _agree([runner.run(case, Settings(isa)) for case in wanted], wanted):
        return "a call's results depend on the call before it, which had other data in that memory"

    case = next(iter(wanted))
    is_in_place = any(out is tensor for out in case.outputs for tensor in case.tensors.values())
    rounds = 1 if is_in_place else min(_ELEMENTS // case.size + 2, _MOST_ROUNDS)
    for threads in (1, 2):
        got = runner.run_together(list(wanted), Settings(isa, threads), rounds)
        if not _agree(got, wanted):
            return "two callers at once get other results than each gets alone"
    return ""


def try_callers(evidence: Evidence) -> Trial:
    """On the CPU, with the instruction sets in turn."""
    pairs = 0
    with closing(Runner(evidence.contract, evidence.build("native"))) as runner:
        for dtype in evidence.contract.dtypes:
            for k, case in enumerate(_chosen(evidence.cases(dtype))):
                isa = runner.isas[-1 - k % len(runner.isas)]
                wanted = {each: _alone(runner, each, isa) for each in (case, _twin(case))}
                # Another rule reports a case that fails, and reversed data may be no valid input.
                if not all(wanted.values()):
                    continue
                try:
                    problem = _problem(runner, wanted, isa)
                except CrashError as crash:
                    problem = f"beside another call it crashed: {crash}"
                if problem:
                    return Trial(pairs, f"{problem} ({isa}, the case {case.id})")
                pairs += 1
    return Trial(pairs)
