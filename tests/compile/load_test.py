"""opwright.load on what export_c writes, and the state of an export."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim
from transformers import StaticCache

import opwright
from opwright.compiler.toolchain import CompilerError
from tests.compile.exported import make, quick_builds  # noqa: F401
from tests.compile.tiny_models import TEXT, tiny

X = np.array([[1, 2, 3, 4], [-1, 0, 2, -3], [0, 0, 0, 0]], np.float32)


class Accumulator(nn.Module):
    """It changes a buffer in place, assigns another anew, and changes an input."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)
        self.register_buffer("rows", torch.zeros(6, 4))
        self.register_buffer("calls", torch.tensor(0))
        self.layer.register_buffer("mean", torch.arange(4.0))

    def forward(self, x, total):
        before = self.layer.mean
        self.rows.index_copy_(0, self.calls[None], x.sum(0, keepdim=True))
        self.calls += 1
        self.layer.mean = 0.5 * self.layer.mean + self.layer(x).mean(0)
        total += self.rows.sum(0)
        return {"before": before, "scaled": x * self.layer.mean}


@pytest.fixture(scope="module")
def stateful(tmp_path_factory):
    torch.manual_seed(0)
    model, shapes = Accumulator().requires_grad_(False), ({0: Dim("rows", max=8)}, None)
    given = (torch.randn(3, 4), torch.ones(4))
    folder = opwright.export_c(model, given, tmp_path_factory.mktemp("state"), "net", shapes)
    assert (model.calls, model.layer.mean.tolist(), given[1].sum()) == (0, [0, 1, 2, 3], 4)
    return model, folder


def test_state_lasts_from_call_to_call(stateful):
    eager, folder = stateful
    model, other = opwright.load(folder), opwright.load(folder)
    total, found_total = torch.zeros(4), np.zeros(8, np.float32)[::2]
    for rows in (1, 3, 2):
        wanted, found = eager(torch.tensor(X[:rows]), total), model(X[:rows], total=found_total)
        for name, value in wanted.items():
            np.testing.assert_allclose(getattr(found, name), value, atol=1e-5)
        np.testing.assert_allclose(found_total, total)
    np.testing.assert_allclose(model.state["rows"], eager.rows)
    assert (model.state["calls"], other.state["calls"]) == (3, 0)
    model.state["calls"][...] = 6
    with pytest.raises(ValueError, match="index 6 is out of bounds"):
        model(X, found_total)
    model.reset()
    assert (model.state["layer_mean"].tolist(), model.state["rows"].any()) == ([0, 1, 2, 3], False)


def test_make_check_compares_the_state(stateful):
    printed = make(stateful[1], "CFLAGS=-Og -Wall", "check")
    assert "PASSED" in printed
    assert all(f"{name}, 3 threads: 0 of" in printed for name in ("total", "rows", "calls", "mean"))


def test_bad_inputs_are_refused(stateful):
    model, total = opwright.load(stateful[1]), np.zeros(4, np.float32)
    for arguments, kind, message in [
        ((X,), TypeError, "takes the arguments x, total"),
        ((X.astype(float), total), TypeError, "x is float64; supported: float32"),
        ((X[0], total), ValueError, r"x has the shape \[4\]; supported: \[rows, 4\]"),
        ((X[:, :3], total), ValueError, r"x has the shape \[3, 3\]"),
        ((X.repeat(3, 0), total), ValueError, "rows is 9; supported: 1 to 8"),
        ((X, [0.0] * 4), TypeError, "supported: an array"),
        ((X, np.broadcast_to(total, 4)), ValueError, "read-only"),
        ((X, X[0]), ValueError, "overlaps"),
    ]:
        with pytest.raises(kind, match=message):
            model(*arguments)
    assert model.state["calls"] == 0


def test_a_functional_program_with_no_output_keeps_its_state(tmp_path):
    class Sum(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.ones(2, dtype=torch.bfloat16))

        def forward(self, x):
            self.total += x[1:].sum(0)
            x.mul_(2)

    shapes = ({0: 2 * Dim("half", min=2, max=8) + 1},)
    given = (torch.ones(5, 2, dtype=torch.bfloat16),)
    program = torch.export.export(Sum(), given, dynamic_shapes=shapes).run_decompositions()
    model = opwright.load(opwright.export_c(program, None, tmp_path))
    x = np.full((7, 2), 1.5, np.float32)
    assert model(x) == model(x) == ()
    assert x.tolist() == [[6, 6]] * 7
    assert torch.tensor(model.state["total"]).view(torch.bfloat16).tolist() == [28, 28]


def test_a_static_cache_starts_empty(tmp_path):
    model = tiny()
    cache = StaticCache(config=model.config, max_cache_len=16)
    cache.early_initialization(1, 2, 16, torch.float32, "cpu")
    step = nn.ModuleList([model])
    step.forward = lambda tokens: model(tokens, cache=cache).logits
    exported = opwright.load(opwright.export_c(step, TEXT[None, :2], tmp_path))
    assert cache.get_seq_length() == 0
    found = np.concatenate([exported(TEXT[None, k : k + 2]) for k in (0, 2, 4)], 1)
    np.testing.assert_allclose(found, model(TEXT[None, :6]).logits, atol=1e-4)


@pytest.fixture
def released(tmp_path):
    """Release 0.1.0 wrote it: `scores` is relu(x @ weight.T + bias) * scale, for up to 8 rows."""
    shutil.unpack_archive(Path(__file__).with_name("export-0.1.0.tar.xz"), tmp_path / "a b$(x)'")
    return tmp_path / "a b$(x)'"


SCORES = np.maximum(X @ (np.arange(12).reshape(3, 4) - 5).T + [1, -2, 3], 0) * [2, 0.5, -1]


def test_processes_load_a_released_folder_at_once(released):
    before = sorted(released.rglob("*"))
    script = (
        f"import opwright, sys; print(opwright.load(sys.argv[1])({X.tolist()}).scores.tolist())"
    )
    arguments = [sys.executable, "-c", script, released]
    for process in [subprocess.Popen(arguments, stdout=subprocess.PIPE) for _ in range(2)]:
        assert json.loads(process.communicate()[0]) == SCORES.tolist()
    assert sorted(released.rglob("*")) == before


def test_a_moved_folder_is_not_built_again_and_a_changed_one_is(released, monkeypatch):
    scores, best = opwright.load(released)(X)
    assert (scores.tolist(), best.tolist()) == (SCORES.tolist(), SCORES.argmax(-1).tolist())
    moved = released.rename(released.with_name("moved"))
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "run")
        assert np.array_equal(opwright.load(moved)(X).scores, SCORES)
    (moved / "net.h").write_text("#error changed\n" + (moved / "net.h").read_text())
    with pytest.raises(CompilerError, match="#error changed"):
        opwright.load(moved)


def test_an_export_may_be_replaced_while_it_is_loaded(tmp_path):
    layers, models = [nn.Linear(4, 3).requires_grad_(False) for _ in range(2)], []
    for layer in layers:
        folder = opwright.export_c(layer, torch.tensor(X), tmp_path, pack_weights=False)
        models.append(opwright.load(folder))
    assert "MODEL_MAPPED_MODEL_BYTES ((size_t)128)" in (folder / "model.h").read_text()
    for layer, model in zip(layers, models, strict=True):
        np.testing.assert_allclose(model(torch.tensor(X)), layer(torch.tensor(X)), atol=1e-6)


def test_a_wrong_folder_is_refused(stateful, tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        opwright.load(tmp_path / "none")
    with pytest.raises(ValueError, match="is no export"):
        opwright.load(tmp_path)
    folder = shutil.copytree(stateful[1], tmp_path / "copy")
    weights, manifest = ((folder / name).read_bytes() for name in ("net.weights", "export.json"))
    flipped = [
        weights[:k] + bytes([weights[k] ^ 1]) + weights[k + 1 :] for k in (64, 130, 200, 255)
    ]
    for name, contents, message in [
        ("net.weights", b"", "net.weights: .* truncated"),
        ("net.weights", weights[:-1], "truncated"),
        *(("net.weights", damaged, "damaged") for damaged in flipped),
        ("export.json", manifest[:-9], "damaged"),
        ("export.json", manifest.replace(b": 1,", b": 2,"), "version 2; supported"),
        ("export.json", manifest.replace(b"src/api.c", b"src/../../a.c"), "outside its folder"),
    ]:
        (folder / name).write_bytes(contents)
        with pytest.raises(ValueError, match=message):
            opwright.load(folder)
    (folder / "export.json").write_bytes(manifest)
    (folder / "src/api.c").unlink()
    with pytest.raises(FileNotFoundError, match=r"lacks src/api\.c"):
        opwright.load(folder)
