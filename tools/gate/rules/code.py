"""COV-lines and MUT: whether the cases test all of the code."""

import json

from tools.gate.coverage import line_counts
from tools.gate.evidence import Evidence
from tools.gate.mutation import try_mutants
from tools.gate.rules.failures import expect_passing
from tools.gate.rules.verdicts import Rule, Verdict, gap, not_applicable, passed


def _lines(evidence: Evidence) -> Verdict:
    expect_passing(evidence, "line coverage")
    counts = line_counts(evidence)
    if unrun := [f"{path}:{line}" for (path, line), count in counts.items() if not count]:
        fix = f"add `samples` to {evidence.subject.reference} that reach them, or remove them"
        return gap(f"by gcov, these lines never ran: {', '.join(unrun[:20])}", fix)
    if not counts:
        return gap(
            "gcov found no line of the kernel",
            f"put the math in {evidence.contract.file('kernel.c')}",
        )
    return passed(f"by gcov, all {len(counts)} lines of the kernel ran")


def _mutants(evidence: Evidence) -> Verdict:
    if not evidence.mutate:
        return not_applicable("mutants are tried only with --run")
    expect_passing(evidence, "mutants")
    outcome, build_file = try_mutants(evidence), evidence.contract.build_file
    if outcome.survivors:
        diffs = "\n".join(mutant.diff() for mutant in outcome.survivors)
        marks = "\n".join(f'  {json.dumps(mutant.key)}: "why",' for mutant in outcome.survivors)
        fix = (
            f"add `samples` to {evidence.subject.reference} that tell them apart. Any that cannot "
            f"change a result goes in `equivalent_mutants` in {build_file}:\n{marks}"
        )
        return gap(f"{len(outcome.survivors)} planted faults passed every test:\n{diffs}", fix)
    if outcome.stale:
        return gap(
            f"there is no such mutant: {outcome.stale[0]}",
            f"remove it from `equivalent_mutants` in {build_file}",
        )
    if not outcome.killed:
        return gap(
            "no planted fault was caught",
            f"put the math in {evidence.contract.file('kernel.c')}, and mark fewer as equivalent",
        )
    return passed(
        f"{outcome.killed} killed and {outcome.excused} marked equivalent, sampled from "
        f"{outcome.planted}"
    )


RULES: dict[str, Rule] = {
    "COV-lines": _lines,
    "MUT-survivors": _mutants,
}
