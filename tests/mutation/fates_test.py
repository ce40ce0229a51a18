"""What becomes of the mutants of a small operator, and of an engine."""

import os
from dataclasses import replace

import pytest

from opwright.findings import GAP, PASS
from tools.gate import coverage, engine
from tools.gate.evidence import Evidence
from tools.gate.judge import subject_of_environment
from tools.gate.mutation import campaign
from tools.gate.mutation.campaign import Share, try_mutants
from tools.gate.mutation.schemata import Source
from tools.gate.mutation.trials import Fate
from tools.gate.rules import code
from tools.gate.scope import scope_of

SCOPE = scope_of(Evidence(subject_of_environment()))
ON_CPU = replace(SCOPE, cuda_files=[])


@pytest.fixture(scope="module")
def outcome():
    return try_mutants(SCOPE)


@pytest.mark.parametrize(
    ("words", "fate"),
    [
        ("kept[k] / FACTOR", Fate.KILLED),
        ("FACTOR = 3", Fate.KILLED),  # a constant, which needs a build of its own
        ("first -= block", Fate.KILLED),
        ("room = block - 8", Fate.KILLED),
        ("room = block + 9", Fate.HARMLESS),
        ("block = 17", Fate.HARMLESS),
        ("length == 778", Fate.SILENT),
        ("value - 0.5f", Fate.UNREACHED),
        ("return a - 7", Fate.ABSENT),
        ("without __syncthreads", Fate.KILLED),
        ("k > count", Fate.KILLED),
        ("threads = 33", Fate.HARMLESS),  # only the compiler knows that this is a constant
    ],
)
def test_fates(outcome, words, fate):
    assert [found for mutant, found in outcome.fates.items() if words in mutant.key] == [fate]


def test_all_are_tried_and_only_the_planted_line_survives(outcome):
    assert len(outcome.fates) == outcome.planted > 40
    assert len(outcome.survivors) == 3
    assert {mutant.before.split()[3] for mutant in outcome.survivors} == {"777)"}
    verdict, message, fix = code.mutation_verdict(SCOPE, outcome)
    assert (verdict, "+ if (length == 778)" in message) == (GAP, True)
    assert '"kernel.c: if (length == 778) value = value + 0.5f;": "why"' in fix


def test_shares_cover_all_and_marks_excuse(outcome):
    marked = replace(
        ON_CPU, equivalent_mutants={"kernel.c: " + outcome.survivors[0].before.strip(): "why"}
    )
    shares = [try_mutants(marked, Share(k, 2)) for k in range(2)]
    assert [code.mutation_verdict(marked, share)[0] for share in shares] == [PASS, PASS]
    assert not shares[0].fates.keys() & shares[1].fates.keys()
    assert sum(len(share.fates) + share.excused for share in shares) == shares[0].planted


def test_a_sample_changes_with_the_source():
    def sample(comment):
        source = Source("kernel.c", Source(SCOPE.cpu_files[0]).text + comment)
        return campaign.shuffled(source.mutants, [source])[:8]

    assert sample("// a") == sample("// a")
    assert set(sample("// a")) != set(sample("// b"))


@pytest.fixture(scope="module")
def copying():
    """One file of the engine, and an operator that needs only some of it."""
    whole = engine.scope_of_environment()
    files = ["runtime/image/copy.c"]
    return replace(
        whole,
        cpu_files=files,
        cuda_files=[],
        operators=whole.operators[:1],
        runtime=replace(whole.runtime, units=files),
        equivalent_mutants={},
        not_run={},
    )


def test_mutants_reach_an_engine(copying):
    outcome = try_mutants(copying, Share(0, 2))
    assert {os.path.dirname(mutant.path) for mutant in outcome.fates} == {"runtime/image"}
    assert outcome.killed > 10


def test_coverage_reaches_an_engine(copying, monkeypatch):
    counts = coverage.engine_line_counts(copying)
    monkeypatch.setattr(code, "engine_line_counts", lambda _: counts)
    verdict, message, _ = code.engine_lines(copying)
    assert (verdict, "never ran: runtime/image/copy.c:" in message) == (GAP, True)
    assert code.engine_lines(replace(copying, not_run={"copy.c": "why"}))[0] == PASS
    assert code.engine_lines(replace(copying, not_run={"copy.c": "why", "x.c": "why"}))[0] == GAP
