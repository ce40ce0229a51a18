"""The README's first command, and builds for machines unlike this one."""

import os
import re
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from conftest import ROOT


def test_the_readmes_first_command_takes_a_photograph(workspace):
    command = re.search(r"^tools/bazel run \S+", (workspace.path / "README.md").read_text(), re.M)[
        0
    ]
    pixels = np.random.default_rng(0).integers(0, 256, (90, 120, 3), dtype=np.uint8)
    Image.fromarray(pixels).convert("P").save(workspace.path / "my photo.png")
    output = workspace.run(f"{command} -- 'my photo.png' --peer eager --peer pillow").stdout
    assert re.search(r"resize +uint8 +90x120x3 size=224x224 \S+ +exact .*x ", output), output
    assert re.search(r"softmax +bfloat16 .* ULP", output), output
    assert (
        "cannot be read as an image" in workspace.run(f"{command} -- README.md", check=False).stderr
    )


def test_no_check_runs_twice_and_no_sweep_is_left_out_of_the_thorough_suite(workspace):
    def query(expression):
        return set(workspace.run(f"tools/bazel query '{expression}'").stdout.split())

    def by_default(op):
        tests = query(f'tests(//ops/{op}:all) - attr(tags, "manual", //ops/{op}:all)')
        return {label.partition(":")[2].removesuffix("_test") for label in tests}

    assert by_default("flip") == {"done", "arm_slice", "cuda"}
    assert by_default("crop") == {"golden", "cuda_emulated", "cuda"}  # it is sliced
    sweeps = 'filter("[:_](done|arm|large)_test$", //ops/...) + filter("_thorough_test$", //...)'
    assert query(sweeps) == query("tests(//:thorough)")


def test_the_tools_may_be_under_tmp(workspace, tmp_path, monkeypatch):
    """As they are with a trial's home folder. The sandbox would hide DLPack's header."""
    monkeypatch.syspath_prepend(ROOT / "tools/bootstrap")
    from store import home

    workspace.run("tools/bazel version && mkdir probe")
    (workspace.path / "probe/probe.c").write_text('#include "opwright/api.h"\n')
    (workspace.path / "probe/BUILD").write_text(
        'cc_library(name = "probe", srcs = ["probe.c"], deps = ["//runtime:headers"])'
    )
    bazel = f"tools/bazel --output_base='{tmp_path}/base'"
    with tempfile.TemporaryDirectory(dir="/tmp") as tools:
        for installed in (path for path in home().glob("*-*") if path.is_dir()):
            place = shutil.copytree if installed.name.startswith("headers-") else os.symlink
            place(installed, Path(tools, installed.name))
        try:
            workspace.run(f"{bazel} build --symlink_prefix=/ //probe", OPWRIGHT_TOOLS=tools)
        finally:
            workspace.run(f"{bazel} clean --expunge --symlink_prefix=/", OPWRIGHT_TOOLS=tools)


def test_the_wheels_python_may_be_under_tmp(workspace):
    version = "3.13" if sys.version_info[:2] == (3, 14) else "3.14"
    workspace.run("mkdir probe")
    (workspace.path / "probe/probe.c").write_text("#include <Python.h>\n")
    (workspace.path / "probe/BUILD").write_text(
        'cc_library(name = "probe", srcs = ["probe.c"], '
        f'deps = ["@opwright_python//:headers_{version}"])'
    )
    with tempfile.TemporaryDirectory(dir="/tmp") as prefix:
        shutil.copytree(sysconfig.get_path("include"), f"{prefix}/include")
        python = Path(prefix, f"python{version}")
        python.write_text(f"#!/bin/sh\necho {prefix}/include\n")
        python.chmod(0o755)
        workspace.run(f"tools/bazel build --disk_cache= --repo_env=PATH={prefix}:$PATH //probe")


def test_cuda_compiles_to_the_same_bytes_in_any_folder(workspace, tmp_path):
    """nvcc follows links, so a link to the source stands for a checkout elsewhere."""
    source, output = "tests/wheel/named_by_path.cu", "bazel-bin/tests/wheel/named_by_path.so"

    def build():
        workspace.run(
            "rm -rf bazel-bin/tests/wheel/named_by_path.* && tools/bazel build --disk_cache= "
            "--skip_incompatible_explicit_targets //tests/wheel:named_by_path.so"
        )
        if not (workspace.path / output).exists():
            pytest.skip("there is no nvcc")
        return (workspace.path / output).read_bytes()

    here = build()
    workspace.run(f"mv {source} '{tmp_path}' && ln -s '{tmp_path}/named_by_path.cu' {source}")
    assert build() == here


def test_an_old_nvcc_is_skipped_with_a_message(workspace, tmp_path):
    nvcc = tmp_path / "bin/nvcc"
    nvcc.parent.mkdir()
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n")
    nvcc.chmod(0o755)
    done = workspace.run(
        "tools/bazel query 'deps(//ops/add:add.python, 1)'",
        CUDA_HOME=str(tmp_path),
        OPWRIGHT_CUDA="",
    )
    assert f"{nvcc} is too old, of CUDA 11.8; supported: CUDA 13 or later" in done.stderr
    assert ("add.cpu.so" in done.stdout, "add.cuda.so" in done.stdout) == (True, False)


@pytest.mark.thorough
def test_without_a_cuda_toolkit_the_rest_builds_and_passes(workspace):
    workspace.run("tools/bazel build --nobuild //...", OPWRIGHT_CUDA="0")
    done = workspace.run(
        "tools/bazel test //ops/softmax:done_test //tests/c/... //tests/wheel:wheel_test "
        "--test_output=all --test_filter='test_gate or test_selftest or test_the_cuda_entry'",
        OPWRIGHT_CUDA="0",
    )
    assert re.search(r"//tests/c:cuda_test +SKIPPED", done.stdout + done.stderr)
    assert re.search(r"PASS +EXEC-emulated", done.stdout + done.stderr)
