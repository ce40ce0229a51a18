"""These tests run Bazel themselves, in a clone of the checkout, so they are not Bazel tests.

Run them with `tools/bazel --tool python -m pytest tests/workspace`. .ci/run runs all but those
marked `thorough`.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# A line of a bazelrc. These parts are most of the runtime's build, and few operators call them.
QUICK_RUNTIME = "build --per_file_copt=runtime/(conv|gemm)/kernels/@-O0,-fno-sanitize=all"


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

    def edit(self, path, old, new):
        text = (self.path / path).read_text()
        assert old in text
        (self.path / path).write_text(text.replace(old, new, 1))


def clone(folder):
    """With the files as they are now, committed or not."""
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    listing = Workspace(ROOT).run("git ls-files -z --cached --others --exclude-standard").stdout
    for name in {*listing.split("\0"), "user.bazelrc"}:
        if (ROOT / name).is_file() or (ROOT / name).is_symlink():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name, follow_symlinks=False)
    made = Workspace(folder)
    made.run("git add -A")
    # Bazel's own time limits would fail these tests on a machine that is only busy.
    with (folder / "user.bazelrc").open("a") as settings:
        settings.write("\nstartup --local_startup_timeout_secs=1200 --connect_timeout_secs=600\n")
        settings.write("build --test_timeout=7200 --nobuild_runfile_links\n")
    return made


@pytest.fixture(scope="session")
def _copy(tmp_path_factory):
    workspace = clone(tmp_path_factory.mktemp("workspace") / "opwright")
    yield workspace
    workspace.run("tools/bazel clean --expunge")


@pytest.fixture
def workspace(_copy):
    yield _copy
    _copy.run("git checkout -q . && git clean -qfd")
