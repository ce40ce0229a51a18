"""opwright.verify and `opwright verify`, as users call them."""

import copy
import json
import os
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.nn import functional

import opwright
from opwright import cli
from opwright.verification import worker
from tests.verify import in_c, in_torch
from tests.verify.corpus import normal

X = normal(8, 64)


def failed(*args, **options):
    return {f.rule.removeprefix("VER-") for f in opwright.verify(*args, **options).failures}


def message(report, rule):
    return next(finding.message for finding in report.findings if finding.rule == rule)


def run(*command):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, *command], capture_output=True, text=True, env=environment
    )


def rope(x, cos):
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos, second], -1)


@pytest.mark.parametrize(
    ("reference", "example", "sizes"),
    [
        (lambda a, b: a @ b, (X[:, :8], X[:, 8:16]), "a[A, B], b[B, C]"),
        (lambda a, b: a @ b, (normal(512, 512), normal(512, 512)), "a[A, B], b[B, C]"),
        (rope, (normal(5, 16), normal(5, 8)), "x[A, 2 * B], cos[A, B]"),
        (lambda x, bias: x + bias, (X[:1], X[0]), "x[A, B], bias[B]"),
        (lambda x, n, block: x * 2, (X[0], 64, 256), "x[A], n = A, block as given"),
        (in_torch.attention, (normal(2, 3, 16, 8),) * 3, "k[A, B, E, D], v[A, B, E, F]"),
        (nn.Linear(64, 3), (X,), "input[A, 64]"),
        (torch.linalg.cholesky, (torch.eye(4) + 1,), "arg0[4, 4]"),
    ],
)
def test_it_finds_which_sizes_are_tied(reference, example, sizes):
    report = opwright.verify(reference, reference, [example], skip="long")
    assert report.ok, report
    assert message(report, "VER-compared").endswith(sizes)


def test_modules_and_closures_after_the_caller_has_used_threads_and_autograd():
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.AvgPool2d(2))
    model(normal(8, 3, 64, 64)).sum().backward()
    twin, image = copy.deepcopy(model), normal(2, 3, 10, 12)
    assert failed(lambda x: twin(x), model, [(image,)]) == set()
    twin[0].weight.data[0, 0, 0, 0] += 1e-3
    assert failed(twin, model, [(image,)]) == {"values"}


def test_numpy_needs_no_torch():
    code = """if True:
        import sys, numpy as np, opwright
        x = np.random.rand(4, 9).astype("f")
        assert opwright.verify(lambda x: x.cumsum(1)[:, -1], lambda x: x.sum(1), [(x,)]).ok
        assert not opwright.verify(lambda x: x.ravel("K").reshape(x.shape) + 0, np.copy, [(x,)]).ok
        assert "torch" not in sys.modules
    """
    done = run("-c", code)
    assert done.returncode == 0, done.stderr


def test_arguments_that_are_meant_to_change():
    def into(x, out):
        out.copy_(x.relu())

    assert failed(torch.relu_, torch.relu, [(X,)], writes=0) == set()
    assert failed(lambda x, out: into(x, out), into, [(X, X * 0)]) == set()
    assert failed(into, lambda x, out: x.relu(), [(X, X * 0)], writes="out") == set()
    assert failed(lambda x, out: into(-x, out), into, [(X, X * 0)]) == {"values"}


def test_options_narrow_the_cases():
    def gelu(x):
        return functional.gelu(x, approximate="tanh")

    assert failed(torch.clone, torch.relu, [(X.abs(),)], values=(0, 9)) == set()
    assert failed(in_torch.swallows_nan, torch.relu, [(X,)], skip="nan") == set()
    assert failed(in_c.leaves_the_tail, torch.relu, [(X,)], shapes=lambda x: x[1] % 8 == 0) == set()
    assert failed(in_c.leaves_the_tail, torch.relu, [(X,)], skip="sizes") == set()
    assert failed(gelu, functional.gelu, [(X,)], tolerance=0.2, skip="inf") == set()
    assert "values" in failed(in_c.relu, torch.relu, [(X,)], dtypes=[torch.float64])


def test_a_random_reference_gets_the_candidates_seed():
    def dropout(x):
        return functional.dropout(x.contiguous(), 0.5)

    assert failed(dropout, dropout, [(X,)]) == set()


def test_a_refused_example_and_no_comparison_are_failures():
    assert failed(lambda x: sys.exit(0), torch.relu, [(X,)]) == {"examples"}
    assert failed(lambda x: os._exit(0), torch.relu, [(X,)]) == {"crashes"}
    report = opwright.verify(torch.zeros_like, lambda x: x * torch.nan, [(X,)], skip="nan")
    assert not report.ok
    assert message(report, "VER-compared").startswith("0 cases")


@pytest.mark.parametrize(
    ("examples", "options", "words"),
    [
        ([], {}, "give examples"),
        ([(X, X)], {}, "the reference refuses example 0: TypeError"),
        ([(X,)], {"skip": "nans"}, "nan"),
        ([(X,)], {"dtypes": "int8"}, "dtypes has 'int8'"),
        ([(X,)], {"writes": 1}, "writes has 1"),
        ([(X,)], {"values": (1, 0)}, "lowest, highest"),
        ([(X,)], {"tolerance": 1}, "below 0.5"),
    ],
)
def test_a_wrong_call_is_explained(examples, options, words):
    with pytest.raises(ValueError, match=words):
        opwright.verify(torch.relu, torch.relu, examples, **options)


@pytest.mark.parametrize("candidate", [in_c.counts_in_16_bits, lambda x: x.abs()])
def test_a_script_repeats_the_smallest_case(candidate, tmp_path):
    (failure,) = opwright.verify(candidate, torch.relu, [(X,)]).failures
    (tmp_path / "repeat.py").write_text(failure.script)
    done = run(tmp_path / "repeat.py")
    assert (done.returncode, done.stdout.strip()) == (
        1,
        f"{failure.rule[4:]}: {failure.message.splitlines()[0][:-1]}",
    ), done.stderr
    assert len(failure.script) < 3000


def test_the_helper_for_pytest_and_the_benchmark():
    report = opwright.assert_verified(torch.ops.aten.relu, torch.relu, [(X,)], bench=True)
    assert "x the reference's speed" in message(report, "VER-speed")
    with pytest.raises(AssertionError, match=r"(?s)GAP +VER-values.*sys.exit\(repeat"):
        opwright.assert_verified(torch.abs, torch.relu, [(X,)], bench=True)


def test_a_new_interpreter_does_as_a_fork_does(monkeypatch):
    monkeypatch.setattr(worker, "can_fork", lambda: False)
    assert failed(lambda x: in_torch.swallows_nan(x), torch.relu, [(X,)]) == {"values"}


PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = torch.nn.Linear(width, 10)

    def forward(self, x):
        return self.layer(x.relu())

class ModelNew(Model):
    def forward(self, x):
        print("noise")
        return self.layer(x{})

def get_inputs(): return [torch.rand(16, 32)]
def get_init_inputs(): return [32]
def positive(x): return x.clamp(min=0)
"""


@pytest.mark.parametrize(("name", "step", "status"), [("good", ".relu()", 0), ("bad", "", 1)])
def test_the_command_takes_a_kernelbench_file(tmp_path, capfd, name, step, status):
    (path := tmp_path / f"1_{name}.py").write_text(PROBLEM.format(step))
    assert cli.main(["verify", str(path), "--format", "json", "--scripts", str(tmp_path)]) == status
    report = json.loads(capfd.readouterr().out)
    assert (report["ok"], report["findings"][0]["verdict"] == "GAP") == (not status, status)
    assert [run(script).stdout[:7] for script in tmp_path.glob("repeat_*")] == ["values:"] * status


def test_the_command_takes_functions(tmp_path, capfd):
    (tmp_path / "mine.py").write_text(PROBLEM.format(""))
    given = ["verify", f"{tmp_path}/mine.py:positive", "--example", "torch.rand(4, 16)"]
    assert cli.main([*given, "--reference", "torch.nn.functional.relu"]) == 0
    assert cli.main([*given, "--reference", "torch.abs"]) == 1
    assert cli.main([*given, "--reference", "torch.abs", "--values", "0, inf"]) == 0
    for wrong in (
        ["--reference", "torch.absent"],
        ["--reference", "torch.abs", "--example", "("],
        [],
    ):
        assert cli.main([*given, *wrong]) == 2
    assert "Traceback" not in capfd.readouterr().err
