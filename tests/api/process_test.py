"""What needs a fresh process: import order, settings, forks, profilers and the command."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from opwright import registry, selftest
from opwright.testing.oracle import Oracle
from tools.gate.rules.execution import expected_ranges


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=200
    )


def output_of(code, **environment):
    done = python("-c", code, **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "imports",
    [
        "import torch, opwright",
        "import opwright, importlib.util, sys; importlib.util.find_spec('torch'); assert 'torch' "
        "not in sys.modules; import torch.nn",
    ],
)
def test_torch_ops_exist_in_either_order_of_import(imports):
    assert (
        output_of(f"{imports}; print(torch.ops.opwright.softmax(torch.ones(2)).tolist())")
        == "[0.5, 0.5]"
    )


def test_eager_calls_import_nothing_of_torchs_compilers():
    code = """
import sys, torch
before = set(sys.modules)
from opwright import ops
ops.softmax(torch.ones(2, requires_grad=True)).sum().backward()
parts = ("torch._dynamo", "torch._inductor", "torch._functorch")
print([name for name in set(sys.modules) - before if name.startswith(parts)])
"""
    assert output_of(code) == "[]"


def test_torch_imports_and_warns_whichever_private_name_is_gone():
    text = (registry.PACKAGE / "_torch/compat.py").read_text()
    lines = re.findall(r"^from torch._C import (.*)", text, re.MULTILINE)
    private = [("torch._C", name.split()[0]) for line in lines for name in line.split(",")]
    private.append(("forward_ad", "_current_level"))
    assert len(private) >= 12
    # torch is imported once. Each child then sees it as if its import had only just ended.
    code = f"""
import os, sys, warnings, numpy, torch
from torch.autograd import forward_ad
for owner, name in {private}:
    if os.fork():
        assert os.wait()[1] == 0, name
        continue
    delattr(eval(owner), name)
    with warnings.catch_warnings(record=True) as caught:
        from opwright import ops
    assert [name in str(each.message) for each in caught] == [True]
    assert ops.softmax(numpy.ones(2)).tolist() == [0.5, 0.5]
    os._exit(0)
print("done")
"""
    assert output_of(code) == "done"


def test_a_torch_that_lacks_a_name_imports_after_us_and_gives_no_wrong_result():
    code = """
import warnings, pytest
from opwright import _import_hook
import opwright, sys
# Of two callbacks, the one whose watcher stands later runs first.
_import_hook.when_imported("torch", lambda: delattr(sys.modules["torch"]._C, "_is_tracing"))
sys.meta_path.insert(1, sys.meta_path.pop(0))
with pytest.warns(UserWarning, match="_is_tracing"):
    import torch
from opwright import ops
x = torch.ones(2)
assert ops.softmax(x).tolist() == [0.5, 0.5]
product = torch.nn.Parameter(torch.ones(2)) * x
assert ops.add_(x, x).tolist() == [2, 2]
with pytest.raises(RuntimeError, match="modified by an inplace operation"):
    product.sum().backward()
with torch.autograd.forward_ad.dual_level():
    dual = torch.autograd.forward_ad.make_dual(x, x)
    for odd in (product, torch.complex(x, x).conj().imag, dual):
        with pytest.raises(TypeError, match="softmax: x "):
            ops.softmax(odd)
print("done")
"""
    assert output_of(code) == "done"


def test_torchs_pool_is_shared_and_a_forked_child_does_not_hang_on_it():
    code = """
import os, numpy, torch
from opwright import ops, runtime
torch.set_num_threads(3)
x = torch.ones(1000, 1000)
x + x
threads = len(os.listdir("/proc/self/task"))
wanted = ops.softmax(x).numpy()
print(runtime.num_threads(), len(os.listdir("/proc/self/task")) - threads, flush=True)
if not os.fork():
    os._exit(0 if numpy.array_equal(ops.softmax(x).numpy(), wanted) else 1)
print(os.wait()[1])
"""
    assert output_of(code).split() == ["3", "0", "0"]


def test_many_python_threads_get_their_own_results_and_errors():
    code = """
import concurrent.futures, numpy
from opwright import ops
def work(k):
    x = numpy.full((300, 300), k, numpy.int32)
    try:
        ops.add(x, x[:, : k + 2])
    except ValueError as error:
        return f"[300, {k + 2}]" in str(error) and bool((ops.add(x, x) == 2 * k).all())
print(all(concurrent.futures.ThreadPoolExecutor(8).map(work, range(200))))
"""
    assert output_of(code) == "True"


def test_every_operator_works_from_many_threads_and_after_a_fork():
    code = """
import concurrent.futures, os, torch
from opwright import registry
from opwright.testing.bindings import Subject
from opwright.testing.case import as_tuple
torch.set_num_threads(3)
calls = []
for entry in registry.entries().values():
    subject = Subject(entry)
    dtype = "float32" if "float32" in subject.dtypes else subject.dtypes[0]
    case = subject.case(dtype, 128, batch=(40,), others=24)
    assert not case.refusal, entry.name
    calls.append((subject.function, subject.arguments(case)))
def run(call):
    return [result.numpy().tobytes() for result in as_tuple(call[0](**call[1]))]
wanted = list(map(run, calls))
print(list(concurrent.futures.ThreadPoolExecutor(6).map(run, calls * 4)) == wanted * 4, flush=True)
if not os.fork():
    os._exit(list(map(run, calls)) != wanted)
print(os.wait()[1])
"""
    assert output_of(code).split() == ["True", "0"]


def test_the_environment_chooses_the_isa_and_threads():
    code = "from opwright import runtime; print(runtime.isa(), runtime.num_threads())"
    assert output_of(code, OPWRIGHT_ISA="baseline", OPWRIGHT_NUM_THREADS="5") == "baseline 5"


@pytest.mark.parametrize("name", ["OPWRIGHT_ISA", "OPWRIGHT_NUM_THREADS"])
def test_a_wrong_setting_is_an_error(name):
    done = python(
        "-c", "import numpy, opwright; opwright.ops.softmax(numpy.ones(2))", **{name: "many"}
    )
    assert f'ValueError: softmax: {name} is "many"' in done.stderr


def test_a_profiler_sees_three_levels_for_every_operator(tmp_path):
    code = """
from opwright import registry
from opwright.testing.bindings import Subject
for entry in registry.entries().values():
    subject = Subject(entry)
    subject.function(**subject.arguments(subject.case()))
"""
    recorder = os.path.join(os.environ["TEST_SRCDIR"], "opwright/tools/gate/libnvtx_recorder.so")
    output_of(code, NVTX_INJECTION64_PATH=recorder, OPWRIGHT_NVTX_LOG=str(tmp_path / "log"))
    wanted = [line for name in registry.entries() for line in expected_ranges(name)]
    assert len(wanted) >= 24
    assert (tmp_path / "log").read_text().splitlines() == wanted


def test_selftest_skips_an_oracle_of_another_version_and_says_so(tmp_path):
    (tmp_path / "PIL.py").write_text("__version__ = '12.1.0'")
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    done = python(
        "-m", "opwright", "selftest", "--op", "resize", "--op", "softmax", PYTHONPATH=path
    )
    assert "SKIP resize: its oracle is PIL 13.0, and the installed one is 12.1.0" in done.stdout
    assert done.stdout.endswith(" passed, 0 failed, 1 skipped\n")
    assert "PASS softmax" in done.stdout


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("raise OSError('no libGL')", "cv2 5.1 cannot be imported: no libGL"),
        ("__version__ = '5.1.0'", "cannot run: AttributeError"),
    ],
)
def test_selftest_goes_on_past_a_broken_oracle(tmp_path, text, reason):
    (tmp_path / "cv2.py").write_text(text)
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    done = python("-m", "opwright", "selftest", "--op", "flip", "--op", "pad", PYTHONPATH=path)
    assert f"SKIP flip: its oracle {reason}" in done.stdout
    assert done.stdout.endswith("0 passed, 0 failed, 2 skipped\n")


def test_the_cpu_kernel_stands_in_for_opencv_in_a_magnitude(monkeypatch):
    entry, x = registry.entries()["gaussian_blur"], np.linspace(-1, 1, 60).reshape(4, 5, 3)
    arguments = entry.contract.with_defaults({"x": x, "ksize": (3, 3), "sigma": (0.0, 0.0)})
    wanted = Oracle(entry.contract, entry.folder).magnitudes(arguments, "float32")
    monkeypatch.setitem(sys.modules, "cv2", None)
    got = selftest._CpuKernel(entry.contract, entry.folder).magnitudes(arguments, "float32")
    np.testing.assert_allclose(got, wanted, rtol=1e-6)


def test_one_case_can_be_repeated():
    done = python(
        "-m",
        "opwright",
        "selftest",
        "--op",
        "softmax",
        "--case",
        "float32/41/2x2/3/strided/nan/any/0/1",
    )
    assert "PASS softmax: 1 cases compared" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "selftest --op nothing",
            "there is no operator 'nothing'; installed: adaptive_threshold, add, ",
        ),
        ("selftest --device cuda", "did not start on cuda"),
        ("bench --device cuda", "needs a GPU"),
        ("bench --dtype float99", "nothing to time"),
    ],
)
def test_the_command_says_why_it_cannot(arguments, message):
    done = python("-m", "opwright", *arguments.split(), CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (
        2,
        True,
        False,
    ), done.stderr
