"""COV-sizes and EXEC-large: whether every size was tried at length, and with what result."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from opwright.testing import sizes
from opwright.testing.drafting import Drafter
from opwright.testing.large import LONG
from opwright.testing.runner import CrashError, Runner
from tools.gate.evidence import Evidence
from tools.gate.rules.failures import expect_passing, large_failure
from tools.gate.rules.verdicts import Rule, Verdict, gap, passed

_SEVERAL = 3


def _allowed(drafter: Drafter, which: int, symbol: str) -> int:
    """How many values the conditions on that size alone leave it."""
    candidates = np.arange(1, LONG + 1)
    holds = drafter.problem(which).on(symbol).holds({symbol: candidates})
    return int(np.broadcast_to(holds, candidates.shape).sum())


def _collapsed(evidence: Evidence) -> Iterator[str]:
    """The sizes that take few values in the matrix, though the contract allows more.

    The large cases show what it allows. Should the solver fail there too, `requires` shows it.
    """
    contract, drafter = evidence.contract, Drafter(evidence.contract)
    possible = {name: len(v - {0}) for name, v in evidence.large_report("native").reached.items()}
    for which, signature in enumerate(contract.signatures):
        for name in signature.symbols.keys() & sizes.dimensions(contract, signature):
            possible[name] = _allowed(drafter, which, name)
    taken = defaultdict(set)
    for case in itertools.chain.from_iterable(map(evidence.cases, contract.dtypes)):
        if not case.refusal and any(all(out.shape) for out in case.outputs):
            for name, value in sizes.measure(contract, case.call).items():
                taken[name].add(value)
    for name, count in sorted(possible.items()):
        if len(taken[name] - {0}) < min(count, _SEVERAL):
            values = " or ".join(map(str, sorted(taken[name])))
            yield f"{name} is only {values}" if values else f"no case has {name}"


def _sizes(evidence: Evidence) -> Verdict:
    expect_passing(evidence, "the sizes")
    found, reference = evidence.large_report("native"), evidence.subject.reference
    if collapsed := list(_collapsed(evidence)):
        fix = (
            f"make `arguments` in {reference} keep the shapes that it is given, and state each "
            f"size's own limits and divisors in `requires` in {evidence.contract.build_file}"
        )
        return gap(f"the matrix collapses: {'; '.join(collapsed)}", fix)
    stops = "; ".join(f"{name} = {length:,}" for name, length in found.too_long.items())
    if stops and not hasattr(evidence.oracle.module, "LONGEST"):
        fix = f"speed up {reference}, state the cost in `flops`, or accept this by setting LONGEST"
        return gap(f"the reference is too slow, or needs too much memory, from {stops}", fix)
    spans = (f"{name} to {max(v):,}" for name, v in found.reached.items() if "//" not in name)
    return passed(", ".join(spans) + f"; the reference is too slow from {stops}" * bool(stops))


def _large(evidence: Evidence) -> Verdict:
    expect_passing(evidence, "the large cases")
    found = evidence.large_report("native")
    variants = [*found.reports, *["gpu"] * _has_gpu(evidence)]
    if failure := next(filter(None, (large_failure(evidence, each) for each in variants)), None):
        return failure
    if not (count := found.reports[evidence.primary].compared):
        return gap("no large case was compared", "mend the COV-sizes finding")
    message = f"{count} cases, with {found.benchmarks} of the benchmark's"
    if emulated := found.reports.get("emulated"):
        message += f"; {emulated.compared} emulated, with {found.emulated_benchmarks}"
    return passed(message + "; --run takes all in every dtype" * (not evidence.mutate))


def _has_gpu(evidence: Evidence) -> bool:
    """If it was asked for and is absent, EXEC-gpu says so."""
    if evidence.device != "cuda" or not evidence.contract.cuda_dtypes:
        return False
    try:
        Runner(evidence.contract, evidence.build("gpu")).close()
    except CrashError:
        return False
    return True


RULES: dict[str, Rule] = {"COV-sizes": _sizes, "EXEC-large": _large}
