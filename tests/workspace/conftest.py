"""These tests run Bazel themselves, in a copy of the checkout, so they are not Bazel tests.

Run them with `tools/bazel --tool python -m pytest tests/workspace`. .ci/run does.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Workspace:
    def __init__(self, path):
        self.path = path

    def run(self, script, check=True, **environment):
        """Standard output and standard error stay apart."""
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=self.path, env=os.environ | environment, capture_output=True, text=True
        )
        assert not (check and done.returncode), (
            f"{script}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
        )
        return done


@pytest.fixture(scope="session")
def _copy(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("workspace") / "opwright")
    shutil.copytree(
        ROOT,
        workspace.path,
        ignore=shutil.ignore_patterns("bazel-*", ".git", ".*_cache", "__pycache__"),
    )
    # Bazel's own time limits would fail these tests on a machine that is only busy.
    with (workspace.path / "user.bazelrc").open("a") as settings:
        settings.write("\nstartup --local_startup_timeout_secs=1200 --connect_timeout_secs=600\n")
        settings.write("test --test_timeout=7200\n")
    workspace.run("git init -q && git add -A")
    yield workspace
    workspace.run("tools/bazel clean --expunge")


@pytest.fixture
def workspace(_copy):
    yield _copy
    _copy.run("git checkout -q . && git clean -qfd")
