"""Programs from conda-forge, and the pinned Python packages."""

import importlib.util
import os
import sys
import sysconfig
from pathlib import Path

from store import SetupError, digest, ensure, require, run

ROOT = Path(__file__).resolve().parents[2]
_REQUIREMENTS = ROOT / "toolchains" / "requirements"


def conda_program(name: str, version: str) -> Path:
    """The prefix of an environment that holds one program."""

    def install(prefix: Path) -> None:
        conda = require(
            ["micromamba", "mamba", "conda"],
            f"Install one of them, to fetch {name} {version} from conda-forge"
            + (", or install Bazelisk and run `bazel`." if name == "bazel" else "."),
        )
        channel = ["--override-channels", "--channel", "conda-forge"]
        run(
            [conda, "create", "--yes", "--quiet", "--prefix", prefix, *channel, f"{name}={version}"]
        )

    return ensure(f"{name}-{version}", f"{name} {version}", install)


def check_python() -> None:
    if importlib.util.find_spec("ensurepip") is None:
        raise SetupError("Python's venv module is missing. Install it (Debian: python3-venv).")
    if not (Path(sysconfig.get_path("include")) / "Python.h").exists():
        raise SetupError("Python.h is missing. Install Python's headers (Debian: python3-dev).")


def python_environment() -> Path:
    """One environment for all packages: a CUDA build of torch finds its libraries only so."""
    pins = _REQUIREMENTS / "python.txt"
    match os.environ.get("OPWRIGHT_PACKAGES") or "all":
        case "all" if sys.version_info < (3, 11):
            raise SetupError(
                f"python3 is {sys.version.split()[0]}, and the tests' packages need 3.11 or later. "
                "Put a newer one first on PATH. `pip install .` does work with this one."
            )
        case "all":
            files, what = {"--requirement": pins}, "the Python packages (a few minutes)"
        case "wheel":
            files = {"--requirement": _REQUIREMENTS / "wheel.txt", "--constraint": pins}
            what = "the Python packages that build a wheel"
        case other:
            raise SetupError(f"OPWRIGHT_PACKAGES is {other!r}; supported: all, wheel.")

    def install(folder: Path) -> None:
        run([sys.executable, "-m", "venv", folder])
        options = [f"{option}={file}" for option, file in files.items()]
        run([folder / "bin/python", "-m", "pip", "install", *options])

    key = digest(*(file.read_text() for file in files.values()), sys.version, sys.base_prefix)
    return ensure(f"python-{key}", what, install)


def extended(environment: Path, requirements: Path) -> Path:
    """An environment that sees the packages of `environment`, and has those that it lacks."""

    def packages_of(prefix: Path) -> Path:
        return Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))

    def install(folder: Path) -> None:
        run([sys.executable, "-m", "venv", "--without-pip", folder])
        (packages_of(folder) / "pinned.pth").write_text(f"{packages_of(environment)}\n")
        pip = [str(folder / "bin/python"), "-m", "pip", "install"]
        run([*pip, "--requirement", requirements], cwd=requirements.parent)

    key = digest(environment.name, requirements.read_text())
    return ensure(f"python-{key}", f"the packages of {requirements}", install)


def headers(environment: Path) -> Path:
    """Packages that are wanted for their headers or programs alone, kept out of the environment."""
    pins = _REQUIREMENTS / "headers.txt"

    def install(folder: Path) -> None:
        pip = [str(environment / "bin/python"), "-m", "pip", "install", "--no-deps", "--no-compile"]
        run([*pip, "--target", folder, "--requirement", pins])

    return ensure(
        f"headers-{digest(pins.read_text())}", "the headers of DLPack, NVTX and CuTe", install
    )
