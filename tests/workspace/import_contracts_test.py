"""Each contract of import-linter, in pyproject.toml, fails on an import that breaks it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("file", "imported", "broken"),
    [
        ("python/opwright/export/errors.py", "opwright.backends", "The product's layers"),
        ("tools/modules/built.py", "tools.gate.findings", "The tools' layers"),
        (
            "python/opwright/backends/reference/__init__.py",
            "opwright.backends.generated",
            "The backends are independent",
        ),
        ("python/opwright/contract/errors.py", "opwright.contract.parse", "No cycles"),
        ("python/opwright/compiler/ir.py", "torch", "know no torch"),
        ("python/opwright/_import_hook.py", "torch", "imports no torch"),
    ],
)
def test_a_planted_import_is_refused(tmp_path, file, imported, broken):
    for folder in ("python/opwright", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / file).write_text(f"{(ROOT / file).read_text()}import {imported}\n")
    done = subprocess.run(
        [Path(sys.executable).with_name("lint-imports"), "--no-cache"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": "python", "COLUMNS": "200"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert f"{broken} BROKEN" in done.stdout
