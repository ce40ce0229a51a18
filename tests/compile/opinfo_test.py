"""OpInfo: a seeded slice, or under //:thorough all. It changes torch's state, so it runs apart.

Each compiled program of the seeded entries is run again with NaN and infinities among its data.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

THOROUGH = bool(os.environ.get("OPWRIGHT_THOROUGH"))
SHARD, SHARDS = os.getenv("TEST_SHARD_INDEX", "0"), os.getenv("TEST_TOTAL_SHARDS", "1")
SHARE = ["--shard", f"{SHARD}/{SHARDS}"]
ENTRIES = 24 if THOROUGH else 6
EXTREMES = ["--extremes", "3"]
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

if status_file := os.getenv("TEST_SHARD_STATUS_FILE"):
    Path(status_file).touch()


def _run(folder, *arguments, first=""):
    """The exit status, and each entry's verdicts."""
    code = f"import gc\ngc.disable()\n{first}\nfrom tests.compile.opinfo import main\n"
    code += "status = main()\ngc.freeze()\nraise SystemExit(status)"
    command = [sys.executable, "-c", code, "--out", folder, "--against", PAGE, *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    status = subprocess.run(command, env=environment, check=False).returncode
    verdicts = {}
    (results,) = folder.glob("*.jsonl")
    for line in results.read_text().splitlines():
        name, _, verdict, *_ = json.loads(line)
        verdicts.setdefault(name, set()).add(verdict)
    return status, verdicts


def _wrong(verdicts):
    return {name: found for name, found in verdicts.items() if found - {"right", "refused"}}


def test_none_is_wrong_and_what_the_manual_lists_is_right(tmp_path):
    status, verdicts = _run(
        tmp_path, "--dtype", "all", "--entries", str(ENTRIES), *EXTREMES, *SHARE
    )
    assert (_wrong(verdicts), len(verdicts), status) == ({}, ENTRIES // int(SHARDS), 0)


if THOROUGH:

    def test_every_entry_is_as_the_manual_lists(tmp_path):
        status, verdicts = _run(tmp_path, "--dtype", "all", *SHARE)
        assert (_wrong(verdicts), status) == ({}, 0)
        assert len(verdicts) > 600 // int(SHARDS)


@pytest.mark.skipif(SHARD != "0", reason="the first shard does it")
def test_planted_faults_are_found(tmp_path):
    only = ["--only", "^(floor|fmax|sinh?|cos|tanh?)$"]
    status, verdicts = _run(tmp_path, *only, *EXTREMES, first=SABOTAGE)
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
