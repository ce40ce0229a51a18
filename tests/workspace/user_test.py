"""The README's first command, and builds for machines unlike this one."""

import os
import re
import sys

import numpy as np
from PIL import Image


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


def test_a_wheel_for_python_3_12_passes_selftest(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(workspace.path / "tools/bootstrap"), *sys.path])
    from packages import conda_program

    python = conda_program("python", "3.12") / "bin/python3.12"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3.12").symlink_to(python)
    script = f"""
        tools/bazel build //python:wheel --//python:version=3.12
        wheel=$(echo "$PWD"/bazel-bin/python/opwright-*-cp312-*.whl)
        cd '{tmp_path}'
        python3.12 -m venv venv
        venv/bin/pip install --quiet "$wheel[test]"
        venv/bin/opwright selftest --op gelu --op softmax --op matmul --op preprocess
    """
    output = workspace.run(script, PATH=f"{tmp_path}/bin:{os.environ['PATH']}").stdout
    assert re.search(r"^[1-9]\d* passed, 0 failed, 0 skipped$", output, re.M), output


def test_without_a_cuda_toolkit_the_rest_builds_and_passes(workspace):
    workspace.run("tools/bazel build --nobuild //...", OPWRIGHT_CUDA="0")
    done = workspace.run(
        "tools/bazel test //ops/softmax/... //tests/c/... //tests/wheel/...", OPWRIGHT_CUDA="0"
    )
    assert re.search(r"//tests/c:cuda_test +SKIPPED", done.stdout + done.stderr)
    assert re.search(r"//ops/softmax:cuda_emulated_test .*PASSED", done.stdout + done.stderr)
