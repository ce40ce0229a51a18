"""A seeded slice of OpInfo. It runs in processes of its own, since the database changes torch's state."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.compile.opinfo_page import is_for_this_torch, lists_as_refused

SEED, ENTRIES, SHARDS = 0, 44, 2
PAGE = Path(__file__).parents[2] / "docs/support.md"
SABOTAGE = """
import os
from opwright.backends.lowerings.registry import LOWERINGS
LOWERINGS["aten.floor"] = LOWERINGS["aten.ceil"]
LOWERINGS["aten.sin"] = lambda *_: os._exit(9)
LOWERINGS["aten.cos"] = lambda *_: 1 / 0
del LOWERINGS["aten.tan"]
"""


def _run(folder, *arguments, first=""):
    code = f"{first}\nfrom tests.compile.opinfo import main\nraise SystemExit(main())"
    command = [sys.executable, "-c", code, "--out", folder, *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    status = subprocess.run(command, env=environment, check=False).returncode
    return status, list(map(json.loads, (folder / "results.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("shard", range(SHARDS))
def test_none_is_wrong_and_what_the_manual_lists_is_right(shard, tmp_path):
    choice = ["--entries", str(ENTRIES), "--seed", str(SEED), "--shard", f"{shard}/{SHARDS}"]
    status, rows = _run(tmp_path, "--dtype", "all", *choice)
    assert [row for row in rows if row[2] not in ("right", "refused")] == []
    assert status == 0
    assert len({name for name, *_ in rows}) == ENTRIES // SHARDS
    if is_for_this_torch(text := PAGE.read_text()):
        lost = [row for row in rows if row[2] == "refused" and not lists_as_refused(text, *row[:2])]
        assert lost == [], "if that is meant: tools/bazel run //tests/compile:opinfo"


def test_planted_faults_are_found(tmp_path):
    status, rows = _run(tmp_path, "--only", "^(floor|sin|cos|tan|tanh)$", first=SABOTAGE)
    assert status == 1
    assert {name: verdict for name, _, verdict, *_ in rows} == {
        "floor": "WRONG",
        "sin": "crashed",
        "cos": "crashed",
        "tan": "refused",
        "tanh": "right",
    }
