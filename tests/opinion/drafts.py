"""Operators that have a contract, a reference and peers. The SPEC rules need no kernel."""

import json
from types import SimpleNamespace

from opwright.contract import load
from tools.gate.evidence import Evidence
from tools.gate.judge import judge


def write(root, fields, **files):
    """Returns the contract of the operator `draft`, whose files are now under `root`."""
    folder = root / "ops/draft"
    folder.mkdir(parents=True, exist_ok=True)
    own = {"format_version": 1, "name": "draft", "build_file": "ops/draft/BUILD.bazel"}
    (folder / "contract.json").write_text(json.dumps(own | {"dtypes": ["float32"]} | fields))
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return load(folder / "contract.json")


def finding(root, rule):
    folder = root / "ops/draft"
    subject = SimpleNamespace(
        contract=load(folder / "contract.json"),
        reference=str(folder / "reference.py"),
        build=lambda variant: folder,
        modules=None,
    )
    (found,) = judge(Evidence(subject), [rule])
    return found
