"""SPEC-approval notices a change to what was approved, and no other."""

import json
import re

import pytest

from opwright.findings import GAP, PASS
from tests.opinion import drafts
from tools.gate.approval.build_file import with_fingerprint
from tools.gate.approval.command import approve_contracts

FIELDS = {
    "approval": "the design review",
    "kind": "custom",
    "schema": "(Tensor x, Tensor mask, float eps=1, int[2] pad=0, *, str mode='a') -> Tensor",
    "choices": {"mode": ["a", "b"]},
    "shapes": {"x": "[..., D]", "mask": "[D | 1]", "return": "[..., E]"},
    "define": {"E": "D + pad[0]"},
    "requires": {"eps >= 0": "eps is negative", "all(p >= 0 for p in pad)": "pad is negative"},
    "dtypes": ["float32", "float16"],
    "tensor_dtypes": {"mask": "bool"},
    "reference": "x / rms(x)",
    "tolerance": {"ulps": 2, "reason": "it rounds"},
}
REFERENCE = '''"""The oracle."""
import numpy as np
from opwright.testing.tensors import mean
from . import shared
from .shared import root

GAINS = {"a": 1.0}
GAINS["b"] = 2.0
SAMPLES = [{"x": [1]}]

def reference(x: np.ndarray, eps, mode):
    rows = [row for row in x if f"{mode!r:>{eps}}"]
    return GAINS[mode] * x / root(mean(x * x), eps)

def magnitude(x):
    return shared.FLOOR + np.abs(x)

def samples():
    yield from SAMPLES
'''
SHARED = "FLOOR = 1e-30\nPOWER = 0.5\n\ndef root(x, eps):\n    return (x + eps) ** POWER\n"
BUILD = 'op_library(\n    name = "draft",\n    schema = SCHEMA,\n)\n'


class Draft:
    def __init__(self, root):
        self.root, self.folder, self.fields = root, root / "ops/draft", dict(FIELDS)
        self.record = self.folder / "approval.json"
        drafts.write(root, FIELDS, reference=REFERENCE, shared=SHARED)
        (self.folder / "BUILD.bazel").write_text(BUILD)

    def set(self, **fields):
        self.fields |= fields
        return drafts.write(self.root, self.fields)

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def approve(self):
        assert approve_contracts(self.root, [self.set()]) == 0
        (fingerprint,) = re.findall(
            'fingerprint = "(.*)"', (self.folder / "BUILD.bazel").read_text()
        )
        self.set(fingerprint=fingerprint)

    def finding(self):
        return drafts.finding(self.root, "SPEC-approval")


@pytest.fixture
def approved(tmp_path):
    draft = Draft(tmp_path)
    draft.approve()
    return draft


def changed_parts(draft):
    found = draft.finding()
    assert found.verdict == GAP
    assert "draft --approve" in found.fix
    return dict(line.split(": ", 1) for line in found.message.splitlines()[1:])


def test_the_text_alone_passes_and_is_needed(tmp_path):
    draft = Draft(tmp_path)
    assert (draft.finding().verdict, "no fingerprint" in draft.finding().message) == (PASS, True)
    draft.set(approval="TODO")
    assert draft.finding().verdict == GAP
    with pytest.raises(ValueError, match="has no `approval`"):
        draft.approve()
    assert not draft.record.exists()


def test_version_1_has_one_fingerprint_in_every_python_and_release(approved):
    """This reference uses none of Opwright's helpers, which a release may improve."""
    approved.edit("reference.py", "mean(x * x)", "x * x")
    approved.approve()
    assert approved.fields["fingerprint"] == "3812b26368bc03b3"


@pytest.mark.parametrize(
    ("fields", "part", "words"),
    [
        ({"schema": FIELDS["schema"].replace("eps=1", "eps=1e-5")}, "schema", "eps=1e-05"),
        ({"schema": FIELDS["schema"].replace("*, ", "")}, "schema", "arguments"),
        ({"choices": {"mode": ["a"]}}, "schema", "from [a, b] to [a]"),
        ({"backward": "draft_backward"}, "schema", "backward"),
        ({"shapes": FIELDS["shapes"] | {"mask": "[D]"}}, "shapes", "`shapes` changed"),
        ({"define": {"E": "D + pad[1]"}}, "shapes", "definition of E"),
        ({"requires": FIELDS["requires"] | {"D < 4096": "D is long"}}, "shapes", "requires"),
        ({"broadcast": True}, "shapes", "broadcast"),
        ({"no_cuda": "it is hard"}, "support", "cuda_dtypes"),
        ({"tensor_dtypes": {"mask": "uint8"}}, "support", "dtypes of mask"),
        ({"reference": "x / norm(x)"}, "reference", "x / norm(x)"),
        ({"no_second_opinion": "it is hard"}, "reference", "no_second_opinion"),
        ({"no_effect": {"eps": "it is small"}}, "reference", "no_effect"),
        ({"tolerance": {"ulps": 3, "reason": "it rounds"}}, "tolerance", "[2.0 ULP] to [3.0 ULP]"),
    ],
)
def test_a_changed_contract_is_a_gap_until_it_is_approved_again(approved, fields, part, words):
    approved.set(**fields)
    parts = changed_parts(approved)
    assert (list(parts), words in parts[part]) == ([part], True), parts
    approved.approve()
    assert approved.finding().verdict == PASS


@pytest.mark.parametrize(
    ("file", "old", "new", "item"),
    [
        ("reference.py", "x * x", "x + x", "`reference in reference.py` changed"),
        ("reference.py", "= 2.0", "= 3.0", "`GAINS in reference.py` changed"),
        ("reference.py", "np.abs(x)", "9 * np.abs(x)", "`magnitude in reference.py` changed"),
        ("reference.py", "def samples", "def must_equal(): 0\ndef samples", "must_equal"),
        ("reference.py", "def samples", "reference = abs\ndef samples", "reference in"),
        ("reference.py", "def samples", "GAINS.clear()\ndef samples", "GAINS"),
        ("reference.py", "def samples", "shared.POWER = 1\ndef samples", "shared in"),
        ("reference.py", "def samples", "if True:\n    GAINS = {}\ndef samples", "GAINS"),
        ("reference.py", "def samples", "exec('GAINS = {}')\ndef samples", "the top level"),
        ("reference.py", "    yield from", "    global GAINS\n    yield from", "GAINS"),
        ("reference.py", "import mean", "import sigmoid as mean", "sigmoid in opwright.testing"),
        (
            "reference.py",
            "def samples",
            "add = GAINS.get\n@add\ndef c(): 3\ndef samples",
            "top level",
        ),
        ("shared.py", "0.5", "0.25", "`POWER in shared.py` changed"),
        ("shared.py", "1e-30", "1e30", "`FLOOR in shared.py` changed"),
    ],
)
def test_changed_code_of_the_reference_is_a_gap(approved, file, old, new, item):
    approved.edit(file, old, new)
    assert item in changed_parts(approved)["reference"]


@pytest.mark.parametrize(
    "importing",
    ["from .shared import *", "def root(*a):\n from .shared import root\n return root(*a)"],
)
def test_shared_code_is_followed_however_it_is_imported(approved, importing):
    approved.edit("reference.py", "from .shared import root", importing)
    approved.approve()
    approved.edit("shared.py", "0.5", "0.25")
    assert "POWER" in changed_parts(approved)["reference"]


def test_words_formatting_and_more_tests_keep_an_approval(approved):
    approved.set(
        approval="the second review",
        brief="Scales rows.",
        schema=FIELDS["schema"].replace("eps=1", "eps = 1.0").replace("=0", "=[0, 0]"),
        shapes={"return": "[...,E]", "mask": "[ D|1 ]", "x": "[..., (D)]"},
        requires={"all(p>=0 for p in pad)": "no", "(eps >= 0)": "no"},
        dtypes=["float16", "float32"],
        tolerance={"ulps": {"float16": 2.0, "float32": 2}, "reason": "two steps round"},
        bench=[{"x": [4, 8], "mask": [8]}],
        equivalent_mutants={"kernel.c: x": "it is the same"},
    )
    for old, new in [
        ("The oracle.", "Its reference."),
        ("x: np.ndarray, eps, mode):", 'x, eps: float, mode,\n) -> Any:\n    """Doc."""  # why'),
        ('GAINS = {"a": 1.0}', "GAINS: dict = {\n    'a': (1.00),\n}"),
        ("import root", "import long_rows, root"),
        ("import mean", "import extreme_rows, mean\nfrom typing import Any"),
        ("SAMPLES = ", "LONGEST = 99\nrows = row = np.ones(3)\nSAMPLES = "),
        ("def samples", "SAMPLES.append({'x': rows})\ndef arguments(): return {}\ndef samples"),
        ("from SAMPLES", "from [*SAMPLES, *extreme_rows(), *shared.long_rows()]"),
        ("\n", "\r\n"),
    ]:
        approved.edit("reference.py", old, new)
    approved.edit("shared.py", "def root", "def long_rows():\n    return []\n\ndef root")
    record = json.loads(approved.record.read_text())
    approved.record.write_bytes(json.dumps(record, sort_keys=True).encode("utf-16"))
    found = approved.finding()
    assert (found.verdict, "unchanged since" in found.message) == (PASS, True), found.message


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda draft: draft.record.unlink(), "approval.json is missing"),
        (lambda draft: draft.set(fingerprint=""), "has no `fingerprint`"),
        (lambda draft: draft.record.write_text(""), "not valid JSON"),
        (lambda draft: draft.record.write_text("[]"), "does not match"),
        (lambda draft: draft.edit("approval.json", "2.0 ULP", "3.0 ULP"), "does not match"),
        (lambda draft: draft.set(fingerprint="0" * 16), "does not match"),
    ],
)
def test_a_lost_or_edited_record_is_a_gap(approved, harm, words):
    harm(approved)
    found = approved.finding()
    assert (found.verdict, words in found.message) == (GAP, True), found.message
    approved.approve()
    assert approved.finding().verdict == PASS


def test_a_later_release_s_record_is_neither_trusted_nor_replaced(approved):
    approved.edit("approval.json", '"format_version": 1', '"format_version": 2')
    assert (approved.finding().verdict, approved.finding().fix) == (GAP, "upgrade Opwright")
    with pytest.raises(ValueError, match="Upgrade Opwright"):
        approved.approve()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('f(name = "a", schema = "é")', 'f(name = "a", fingerprint = "1", schema = "é")'),
        ("f(name = 'a', brief = 'é', **S)", "f(name = 'a', brief = 'é', fingerprint = \"1\", **S)"),
        ('f(fingerprint = "0", name = "a")  # c', 'f(fingerprint = "1", name = "a")  # c'),
        (
            '\ufefff(name = "b")\r\nf(\r\n\tname = "a",  # n\r\n\t# k\r\n\tkind = K,\r\n)\r\n',
            '\ufefff(name = "b")\r\nf(\r\n\tname = "a",  # n\r\n\tfingerprint = "1",\r\n'
            "\t# k\r\n\tkind = K,\r\n)\r\n",
        ),
    ],
)
def test_the_build_file_gains_one_field_and_keeps_the_rest(before, after):
    assert with_fingerprint(before.encode(), "a", "1") == after.encode()


def test_an_operator_from_a_loop_is_left_to_its_author(tmp_path, capsys):
    draft, text = Draft(tmp_path), '[op_library(name = n) for n in ["draft"]]\n'
    (draft.folder / "BUILD.bazel").write_text(text)
    assert approve_contracts(tmp_path, [draft.set()]) == 1
    assert ((draft.folder / "BUILD.bazel").read_text(), draft.finding().verdict) == (text, GAP)
    draft.set(fingerprint=re.search('fingerprint = "(.*)"', capsys.readouterr().err)[1])
    assert draft.finding().verdict == PASS
