"""A seeded slice of OpInfo. The database changes torch's state, so it gets its own process.

Each compiled program is run again with NaN and infinities among its data.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SEED, ENTRIES, ROUNDS = 0, 24, 3
SHARDS = int(os.environ.get("TEST_TOTAL_SHARDS", 2))
OWN_SHARDS = range(SHARDS)
if status_file := os.environ.get("TEST_SHARD_STATUS_FILE"):
    Path(status_file).touch()  # tells Bazel that this test shards itself
    OWN_SHARDS = [int(os.environ["TEST_SHARD_INDEX"])]
PAGE = Path(__file__).parents[2] / "docs/support.md"
SABOTAGE = """
import os, torch
from opwright.frontend import nodes
from opwright.frontend.lowerings.registry import LOWERINGS
LOWERINGS["aten.floor"] = LOWERINGS["aten.ceil"]
LOWERINGS["aten.fmax"] = LOWERINGS["aten.maximum"]
LOWERINGS["aten.sin"] = lambda *_: os._exit(9)
LOWERINGS["aten.cos"] = lambda *_: 1 / 0
del LOWERINGS["aten.tan"]
nodes.belongs_to_torch = lambda target: target is torch.ops.aten.sinh.default
"""


def _run(folder, *arguments, first=""):
    """The exit status, and each entry's verdicts."""
    code = f"import gc\ngc.disable()\n{first}\nfrom tests.compile.opinfo import main\n"
    code += "status = main()\ngc.freeze()\nraise SystemExit(status)"
    command = [sys.executable, "-c", code, "--out", folder, "--against", PAGE, *arguments]
    command += ["--extremes", str(ROUNDS)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    status = subprocess.run(command, env=environment, check=False).returncode
    verdicts = {}
    for line in (folder / f"results_extremes_{SEED}.jsonl").read_text().splitlines():
        name, _, verdict, *_ = json.loads(line)
        verdicts.setdefault(name, set()).add(verdict)
    return status, verdicts


@pytest.mark.parametrize("shard", OWN_SHARDS)
def test_none_is_wrong_and_what_the_manual_lists_is_right(shard, tmp_path):
    choice = ["--entries", str(ENTRIES), "--seed", str(SEED), "--shard", f"{shard}/{SHARDS}"]
    status, verdicts = _run(tmp_path, "--dtype", "all", *choice)
    assert {name: found for name, found in verdicts.items() if found - {"right", "refused"}} == {}
    assert len(verdicts) == len(range(shard, ENTRIES, SHARDS))
    assert status == 0


if 0 in OWN_SHARDS:

    def test_planted_faults_are_found(tmp_path):
        status, verdicts = _run(
            tmp_path, "--only", "^(floor|fmax|sinh?|cos|tanh?)$", first=SABOTAGE
        )
        assert status == 1
        assert verdicts == {
            "floor": {"WRONG"},
            "fmax": {"WRONG"},  # only for NaN
            "sinh": {"WRONG"},
            "sin": {"crashed"},
            "cos": {"crashed"},
            "tan": {"refused"},
            "tanh": {"right"},
        }
