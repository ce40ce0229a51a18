"""Prints what the build needs to know of this environment and of the machine's other Pythons."""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import pybind11

_ASK = "import sysconfig; print(sysconfig.get_path('include'))"


def _headers(version: str) -> str | None:
    """Those of `python3.N` on PATH, or else of one that pyenv or uv installed."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    managed = [
        *pyenv.glob(f"versions/{version}.*/bin/python{version}"),
        *Path.home().glob(f".local/share/uv/python/cpython-{version}.*/bin/python{version}"),
    ]
    for python in filter(None, [shutil.which(f"python{version}"), *map(str, sorted(managed))]):
        folder = subprocess.run([python, "-c", _ASK], capture_output=True, text=True).stdout.strip()
        if folder and (Path(folder) / "Python.h").exists():
            return folder
    return None


def main() -> None:
    own = sysconfig.get_python_version()
    found = {version: _headers(version) for version in sys.argv[1:] if version != own}
    found[own] = sysconfig.get_path("include")
    packages = sorted(f"{d.name}=={d.version}" for d in metadata.distributions())
    libc, libc_version = platform.libc_ver()
    facts = {
        "version": own,
        "headers": {version: folder for version, folder in found.items() if folder},
        "glibc": libc_version if libc == "glibc" else "",
        "pybind11": pybind11.get_include(),
        "identity": "\n".join([sys.version, *packages, ""]),
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
