"""mkop's writing and refusing. tests/workspace builds what it writes."""

import ast
import itertools
from pathlib import Path

import numpy as np
import pytest

from opwright.contract.backward import wire
from opwright.testing.builder import CaseBuilder
from opwright.testing.oracle import Oracle
from opwright.testing.sizes import Call
from tools import catalogue
from tools.mkop.main import main
from tools.mkop.skeleton import KINDS
from tools.tests.scaffolds import contract_in, snapshot

LISTING = (
    '"""Ours."""\n\nCATALOGUE = {\n    "add": "Adds.",\n    # About zip.\n    "zip": "Zips.",\n}\n'
)


@pytest.fixture
def ops(tmp_path, monkeypatch):
    (tmp_path / "ops/taken").mkdir(parents=True)
    (tmp_path / catalogue.PATH).write_text(LISTING)
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(tmp_path))
    return tmp_path / "ops"


@pytest.mark.parametrize(("kind", "bare"), list(itertools.product(KINDS, [False, True])))
def test_each_kind_has_a_valid_contract_in_five_files(ops, kind, bare):
    assert main(["fresh", "--kind", kind, *["--bare"] * bare]) == 0
    assert len(list((ops / "fresh").iterdir())) <= 5
    assert bool(contract_in(ops / "fresh").bench) != bare
    assert list(catalogue.read(ops / "catalogue.bzl")) == ["add", "fresh", "zip"]
    assert '# About zip.\n    "zip"' in (ops / "catalogue.bzl").read_text()


@pytest.mark.parametrize(
    "kind", ["unary", "binary", "rowwise", "reduction", "whole_rows", "custom"]
)
def test_a_backward_operator_gives_every_input_a_gradient(ops, kind):
    assert main(["fresh", "--kind", kind, "--backward"]) == 0
    forward, backward = contract_in(ops / "fresh", -2), contract_in(ops / "fresh")
    assert forward.backward == backward.name == "fresh_backward"
    assert wire(forward, backward).differentiated == tuple(p.name for p in forward.inputs)
    files = {"kernel.c", "reference.py", "peers.py"}
    files |= {"kernel.cu"} if not backward.shares_kernel else set()
    assert {path.name for path in ops.glob("fresh/backward_*")} == {f"backward_{f}" for f in files}
    for file in ("backward_reference.py", "backward_peers.py"):
        function = ast.parse((ops / "fresh" / file).read_text()).body[-1]
        assert [each.arg for each in function.args.args] == [p.name for p in backward.params]
    assert list(catalogue.read(ops / "catalogue.bzl")) == ["add", "fresh", "zip"]


@pytest.mark.parametrize("kind", ["unary", "binary", "rowwise", "whole_rows", "custom"])
def test_a_written_argument_and_a_seed_go_with_gradients(ops, kind):
    assert main(["fresh", "--kind", kind, "--inplace", "--seed", "--backward"]) == 0
    forward, backward = contract_in(ops / "fresh", -2), contract_in(ops / "fresh")
    assert (forward.written, forward.writing_name) == (forward.params[:1], "fresh_")
    assert forward.seed.name == backward.seed.name == "seed"
    assert wire(forward, backward).differentiated == tuple(p.name for p in forward.inputs)


@pytest.mark.parametrize("arguments", [["fresh", "--kind", "image"], ["x" * 45]])
def test_a_backward_operator_that_cannot_be_changes_nothing(ops, arguments):
    before = snapshot(ops)
    assert main([*arguments, "--backward"]) == 1
    assert snapshot(ops) == before


REFERENCES = """
import numpy as np

def leaky(x, slope): return np.where(x > 0, x, x * slope)
def norm(x, weight): return x / np.sqrt((x * x).mean(-1, keepdims=True)) * weight
def steps(x, index): return np.diff(x[index]), x.argmax(1)
"""


@pytest.mark.parametrize(
    ("name", "more", "kind", "shapes"),
    [
        ("leaky", "0.1", "elementwise", ["[...]", "[...]"]),
        ("norm", "np.ones(8)", "rowwise", ["[..., D]", "[D]", "[..., D]"]),
        ("steps", "np.array([0, 2])", "custom", ["[A, B]", "[C]", "[C, B - 1]", "[A]"]),
    ],
)
def test_a_reference_and_an_example_give_the_contract(ops, tmp_path, name, more, kind, shapes):
    (tmp_path / f"{name}_file.py").write_text(REFERENCES)
    source, example = f"{tmp_path}/{name}_file.py:{name}", f"np.random.randn(3, 8), {more}"
    assert main(["fresh", "--from", source, "--example", example]) == 0
    contract = contract_in(ops / "fresh")
    assert contract.kind == kind
    assert [pattern.text for pattern in contract.signatures[0].patterns.values()] == shapes
    builder = CaseBuilder(contract, oracle := Oracle(contract, ops / "fresh"))
    case = builder.exactly(
        "example", Call("float64", contract.bench[0].shapes, contract.bench[0].attributes)
    )
    arguments = case.plain_arguments() | ({"x1": np.array([1, 1])} if name == "steps" else {})
    assert [x.shape for x in oracle.exact(arguments, "float64")] == [x.shape for x in case.outputs]


def test_the_first_operator_of_a_workspace_starts_its_catalogue(tmp_path, monkeypatch):
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(tmp_path))
    assert main(["Bad"]) == 1
    assert not list(tmp_path.iterdir())
    assert main(["first"]) == main(["second"]) == 0
    assert list(catalogue.read(tmp_path / catalogue.PATH)) == ["first", "second"]


def test_text_stays_text(ops):
    brief = 'é \\ ")\nfail("x {{ 1 }} $(y)'
    assert main(["fresh", "--brief", brief]) == 0
    assert contract_in(ops / "fresh").brief == brief.replace("\n", " ")


@pytest.mark.parametrize(
    "name",
    [
        "",
        "Big",
        "1st",
        "../up",
        "a b",
        "a_",
        "é",
        "x\n",
        "int",
        "lambda",
        "py",
        "x" * 49,
        "add",
        "taken",
        "add_backward",
    ],
)
def test_a_bad_or_taken_name_changes_nothing(ops, name, capsys):
    before = snapshot(ops)
    assert main([name]) == 1
    assert snapshot(ops) == before
    assert capsys.readouterr().err.startswith("mkop: ")


def test_a_failure_at_the_last_step_changes_nothing(ops, monkeypatch):
    before = snapshot(ops)
    monkeypatch.setattr(Path, "replace", lambda *_: (_ for _ in ()).throw(OSError("disk full")))
    assert main(["fresh"]) == 1
    assert snapshot(ops) == before


@pytest.mark.parametrize(
    "text",
    [LISTING.replace("\n", "\r\n"), "\ufeff" + LISTING, LISTING.rstrip(), "CATALOGUE = {}\n"],
)
def test_a_catalogue_saved_another_way_is_extended_in_kind(ops, text):
    (ops / "catalogue.bzl").write_bytes(text.encode())
    assert main(["zoom"]) == 0
    assert list(catalogue.read(ops / "catalogue.bzl"))[-1] == "zoom"
    assert (ops / "catalogue.bzl").read_bytes().count(b"\r\n") == text.count("\r\n") + (
        "\r" in text
    )
