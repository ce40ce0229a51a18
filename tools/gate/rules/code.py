"""COV-lines and MUT: whether the cases test all of the code."""

import json

from tools.gate.coverage import Line, engine_line_counts, line_counts
from tools.gate.evidence import Evidence
from tools.gate.mutation.campaign import Outcome, try_mutants
from tools.gate.rules.failures import expect_passing
from tools.gate.rules.verdicts import Rule, Verdict, gap, not_applicable, passed
from tools.gate.scope import Scope, scope_of

_MOST_SHOWN = 20


def _never_ran(unrun: list[Line]) -> str:
    places = [f"{line.path}:{line.number}" for line in sorted(unrun)]
    more = f", and {len(places) - _MOST_SHOWN} more" * (len(places) > _MOST_SHOWN)
    return f"by gcov, these lines never ran: {', '.join(places[:_MOST_SHOWN])}{more}"


def _lines(evidence: Evidence) -> Verdict:
    expect_passing(evidence, "line coverage")
    counts = {line: n for line, n in line_counts(evidence).items() if n or not line.only_raises}
    if unrun := [place for place, count in counts.items() if not count]:
        fix = f"add `samples` to {evidence.subject.reference} that reach them, or remove them"
        return gap(_never_ran(unrun), fix)
    if not counts:
        return gap(
            "gcov found no line of the kernel",
            f"put the math in {evidence.contract.file('kernel.c')}",
        )
    return passed(f"by gcov, all {len(counts)} lines of the kernel ran")


def engine_lines(scope: Scope) -> Verdict:
    counts = engine_line_counts(scope)
    if not any(counts.values()):
        return gap("none of its lines ran", f"list operators that use it in {scope.build_file}")
    unrun = [place for place, count in counts.items() if not count]
    if unexplained := [line for line in unrun if not line.keys & scope.not_run.keys()]:
        fix = (
            f"add `samples` to {scope.references} that reach them, or remove them. What only "
            f"another test can reach goes in `not_run` in {scope.build_file}"
        )
        return gap(_never_ran(unexplained), fix)
    if stale := scope.not_run.keys() - {key for line in counts for key in line.keys}:
        return gap(f"there is no such code: {min(stale)}", f"remove it from {scope.build_file}")
    explained = f"; `not_run` explains {len(unrun)} more" * bool(unrun)
    return passed(f"by gcov, {len(counts) - len(unrun)} lines ran{explained}")


def mutation_verdict(scope: Scope, outcome: Outcome) -> Verdict:
    if outcome.survivors:
        diffs = "\n".join(f"{m.diff()}\n  ({outcome.fates[m].value})" for m in outcome.survivors)
        keys = dict.fromkeys(mutant.key for mutant in outcome.survivors)
        marks = "\n".join(f'  {json.dumps(key)}: "why",' for key in keys)
        fix = (
            f"add `samples` to {scope.references} that tell them apart. Any that cannot "
            f"change a result goes in `equivalent_mutants` in {scope.build_file}:\n{marks}"
        )
        return gap(f"{outcome.summary()}. These passed every test:\n{diffs}", fix)
    if outcome.stale:
        return gap(
            f"there is no such mutant: {outcome.stale[0]}",
            f"remove it from `equivalent_mutants` in {scope.build_file}",
        )
    return passed(outcome.summary())


def mutants(scope: Scope, is_asked_for: bool) -> Verdict:
    if not is_asked_for:
        return not_applicable("mutants are tried only with --run")
    for evidence in scope.operators:
        expect_passing(evidence, "mutants")
    outcome = try_mutants(scope)
    if not (outcome.killed or outcome.survivors):
        fix = f"put the math in {scope.cpu_files[0]}, and mark fewer as equivalent"
        return gap("no planted fault was caught", fix)
    return mutation_verdict(scope, outcome)


RULES: dict[str, Rule] = {
    "COV-lines": _lines,
    "MUT-survivors": lambda evidence: mutants(scope_of(evidence), evidence.mutate),
}
