"""The wheel, installed by pip in an environment with only NumPy, tabulate and tqdm."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def wheel():
    return Path(os.environ["WHEEL"]).absolute()


@pytest.fixture(scope="session")
def run(wheel, tmp_path_factory):
    root = tmp_path_factory.mktemp("a home")
    # A worker has only the pinned compiler, and only the pinned libstdc++ for NumPy and torch.
    environment = {
        "HOME": str(root),
        "PATH": f"{root}/venv/bin:{os.defpath}:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
    }

    def run(*command, **more):
        done = subprocess.run(
            command, cwd=root, env=environment | more, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel)
    site = next(root.glob("venv/lib/*/site-packages"))
    for name in ("numpy", "numpy.libs", "tabulate", "tqdm"):
        (site / name).symlink_to(next(p for folder in sys.path for p in Path(folder).glob(name)))
    return run
