"""Lets plain pytest test this checkout, with no wheel installed.

Bazel builds the package as a tree of links to the sources and the binaries. The tests, their
subprocesses and xdist's workers then import from there.
"""

import contextlib
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

_ROOT = Path(__file__).parent
# xdist gives its workers the import path that pytest started with, so ours travels in this.
_BUILT = "OPWRIGHT_TEST_PATH"
_PINNED_PYTHON = (3, 11)


def _build() -> None:
    toolchain = [] if sys.version_info[:2] == _PINNED_PYTHON else ["--config=host"]
    done = subprocess.run(
        [_ROOT / "tools/bazel", "run", *toolchain, "--show_result=0", "//tests:package"],
        cwd=_ROOT,
        stdout=subprocess.PIPE,
    )
    if done.returncode:
        raise pytest.UsageError("The package did not build: tools/bazel build //tests:package")
    package = json.loads(done.stdout.splitlines()[-1])
    if package["abi"] != sys.implementation.cache_tag:
        raise pytest.UsageError(
            f"pytest runs on {sys.implementation.cache_tag}, and the package was built for "
            f"{package['abi']}. Run it as: tools/bazel --tool python -m pytest"
        )
    os.environ[_BUILT] = os.pathsep.join(package["path"])
    folders = [*package["path"], str(_ROOT), os.environ.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    os.environ["TEST_SRCDIR"] = package["runfiles"]
    # With tests side by side on few cores, spinning threads starve the working ones.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


# This is the one hook that runs before the folders' own conftest.py files are imported.
def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    if importlib.util.find_spec("opwright"):
        return
    if _BUILT not in os.environ:
        capture: Any = pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
            _build()
    sys.path[:0] = os.environ[_BUILT].split(os.pathsep)
