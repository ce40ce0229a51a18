"""Every mutant of one operator or engine. Each shard takes a share."""

import os
from pathlib import Path

import pytest

from opwright.findings import GAP
from tools.gate import engine
from tools.gate.evidence import Evidence
from tools.gate.judge import subject_of_environment
from tools.gate.mutation.campaign import Share, try_mutants
from tools.gate.mutation.trials import Fate
from tools.gate.rules.code import mutation_verdict
from tools.gate.scope import scope_of


def test_every_mutant():
    if status := os.environ.get("TEST_SHARD_STATUS_FILE"):
        Path(status).touch()
    share = Share(
        *map(int, (os.getenv("TEST_SHARD_INDEX", "0"), os.getenv("TEST_TOTAL_SHARDS", "1")))
    )
    if "OPWRIGHT_ENGINE" in os.environ:
        scope = engine.scope_of_environment()
    else:
        scope = scope_of(Evidence(subject_of_environment()))
    outcome = try_mutants(scope, share)

    for mutant, fate in outcome.fates.items():
        if fate == Fate.HARMLESS:
            print(f"Harmless: {mutant.key}")
    verdict, message, fix = mutation_verdict(scope, outcome)
    if verdict == GAP:
        pytest.fail(f"{message}\nFix: {fix}", pytrace=False)
    print(message)
