"""mkop on an operator in modules. tests/workspace builds what it writes."""

import ast

import pytest

from opwright.modules import design_notes
from opwright.modules.subject import Subject
from tools import catalogue
from tools.mkop.main import main
from tools.tests.scaffolds import contract_in, snapshot

FILE = """
schema_version: 1
op: fresh
constants: {BT: 4}
primary_inputs:
  - {name: x, shape: "[B, S]", dtype: bf16}
  - {name: state, shape: [B], dtype: FP32}
  - {name: eps, dtype: float}
modules:
  - id: m1
    name: "求和 */ \\\\"
    description: "\\"\\"\\" ${x}"
    inputs: [{name: x, source: primary}, {name: state, source: primary}]
    outputs:
      - {name: sums, shape: [B, S/BT+1], dtype: fp32, accumulator_dtype: float64}
      - {name: state, shape: [B], dtype: fp32}
  - id: m2
    inputs: [{name: sums, source: module_1}, {name: eps, source: primary}]
    outputs: [{name: out, shape: [B, S/BT+1], dtype: bf16}]
final_outputs: [{name: out, source: module_2}, {name: state, source: module_1}]
composition_verification: {atol: 1e-5, rtol: 1e-2, seeds: [1], shapes: [{B: 2, S: 9, eps: 0.5}]}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(tmp_path))
    (tmp_path / "ops/fresh").mkdir(parents=True)
    return tmp_path / "ops/fresh"


@pytest.mark.parametrize("text", [None, FILE], ids=["the starter", "a file of one's own"])
def test_files_come_one_module_at_a_time(folder, text):
    path = folder / "module_interfaces.yaml"
    if text:
        path.write_text(text)
    else:
        assert main(["fresh", "--kind", "modules"]) == 0
    for number in (1, 2):
        assert not list(folder.glob(f"module_{number}_*"))
        assert main(["fresh", "--module", str(number)]) == 0
        endings = {file.name.split("_", 2)[2] for file in folder.glob(f"module_{number}_*")}
        assert endings == {"kernel.c", "kernel.cu", "reference.py", "test.py"}
        subject = Subject.load(path, contract_in(folder))
        assert f"{number} of 2 modules" in subject.progress
        assert design_notes.is_current(subject)
    assert list(catalogue.read(folder.parent / "catalogue.bzl")) == ["fresh"]
    for file in folder.glob("*.py"):
        ast.parse(file.read_bytes())
    if text:
        assert "double *sums" in (folder / "module_1_kernel.c").read_text()


def test_what_the_author_wrote_stays(folder):
    (folder / "module_interfaces.yaml").write_text(FILE)
    for name in ("reference.py", "module_1_reference.py"):
        (folder / name).write_text("mine")
    assert main(["fresh", "--module", "1"]) == 0
    assert {(folder / name).read_text() for name in ("reference.py", "module_1_reference.py")} == {
        "mine"
    }
    assert main(["fresh", "--module", "1"]) == 1


@pytest.mark.parametrize(
    ("text", "number", "wanted"),
    [
        (None, 1, "--kind modules"),
        (FILE, 2, "comes first"),
        (FILE, 7, "has no module 7"),
        (FILE.replace("op: fresh", "op: other"), 1, "op: fresh"),
        (FILE.replace("source: module_1}, {name: eps", "source: m5}, {name: eps"), 1, "[source]"),
        (FILE.replace("sums", "a);b"), 1, "cannot be a name"),
        (FILE.replace("constants: {BT: 4}", ""), 1, "no one value"),
    ],
)
def test_a_refusal_writes_nothing(folder, capsys, text, number, wanted):
    if text:
        (folder / "module_interfaces.yaml").write_text(text)
    before = snapshot(folder.parent)
    assert main(["fresh", "--module", str(number)]) == 1
    assert wanted in capsys.readouterr().err
    assert snapshot(folder.parent) == before
