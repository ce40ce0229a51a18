"""The installed wheel, from Python and from the command line."""

import json
import os
import sys

PACKAGES = os.pathsep.join(folder for folder in sys.path if folder.endswith("site-packages"))


def test_it_imports_with_no_torch_and_loads_no_cuda(run):
    code = """
import importlib.util, numpy, opwright
assert not importlib.util.find_spec("torch")
assert opwright.ops.add(numpy.ones(2), numpy.ones(2)).sum() == 4
print(open("/proc/self/maps").read())
"""
    loaded = run("python", "-c", code)
    assert "/add/cpu.so" in loaded
    assert "cuda.so" not in loaded


def test_selftest_passes_without_torch(run):
    output = run("opwright", "selftest", "--op", "rms_norm", "--op", "resize")
    assert "SKIP resize: its oracle PIL 13.0 is not installed" in output
    assert output.endswith("2 passed, 0 failed, 1 skipped\n")


def test_ops_lists_what_is_supported(run):
    output = run("opwright", "ops")
    assert "softmax(x, dim=-1, *, out=None)" in output
    assert "Channels: 1, 3, 4" in output


def test_bench_checks_and_times_without_torch(run, tmp_path):
    output = run("opwright", "bench", "--op", "add", "--dtype", "int8", "--out", tmp_path)
    assert "exact" in output
    assert (
        json.loads(next(tmp_path.glob("add.*.json")).read_text())["measurements"][0]["dtype"]
        == "int8"
    )


def test_it_works_with_torch(run):
    code = (
        "import opwright, torch; print(torch.ops.opwright.add(torch.ones(1), "
        "opwright.ops.softmax(torch.ones(2))))"
    )
    assert run("python", "-c", code, PYTHONPATH=PACKAGES) == "tensor([1.5000, 1.5000])\n"


def test_torch_compile_finds_both_backends_with_no_import(run):
    code = """
import sys, torch
assert "opwright" not in sys.modules
def function(x, y):
    return (x @ y + y).softmax(-1)
x, y = torch.randn(2, 8, 8)
for backend in ("opwright", "opwright_ref"):
    compiled = torch.compile(function, backend=backend, options={"fallback": False})
    torch.testing.assert_close(compiled(x, y), function(x, y))
print(sys.modules["opwright"].__file__)
"""
    assert "/venv/lib/" in run("python", "-c", code, PYTHONPATH=PACKAGES)


def test_it_has_the_sources_that_an_export_takes_along(run):
    code = "import opwright, torch; opwright.export_c(opwright.ops.gelu, torch.randn(9), 'out')"
    run("python", "-c", code, PYTHONPATH=PACKAGES)
    assert run("make", "-s", "-C", "out", "CFLAGS=-O0", "check").endswith("PASSED\n")


def test_the_stubs_give_types(run, tmp_path):
    (tmp_path / "use.py").write_text(
        "import numpy as np\nimport opwright\nx = np.ones(2)\n"
        "from opwright.ops import rms_norm\n"
        "rms_norm(x, x, eps='small')  # type: ignore[arg-type]\n"
        "opwright.ops.no_such_operator  # type: ignore[attr-defined]\n"
        "text: str = opwright.ops.gelu(x)  # type: ignore[assignment]\n"
        "opwright.ops.softmax(x, dim=0).shape\n"
        "opwright.ops.resize(x, (2, 2), 'cubic')  # type: ignore[call-overload]\n"
        "opwright.ops.crop([x, x], [0, 1], 0, (1, 1))[1].shape\n"
        "opwright.ops.preprocess([x, x], 2, 2, mean=0.5, std=(1, 2, 3)).shape\n"
        "opwright.ops.warp_affine(x, np.eye(2, 3), (2, 2)).shape\n"
    )
    assert "Success" in run(
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        "venv/bin/python",
        tmp_path / "use.py",
    )
