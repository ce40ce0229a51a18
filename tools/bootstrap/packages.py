"""Programs from conda-forge, and the pinned Python packages."""

import importlib.util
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

    def install(folder: Path) -> None:
        run([sys.executable, "-m", "venv", folder])
        run([folder / "bin/python", "-m", "pip", "install", "--requirement", pins])

    key = digest(pins.read_text(), sys.version, sys.base_prefix)
    return ensure(f"python-{key}", "the Python packages (a few minutes)", install)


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
    """Packages that are wanted for their C headers alone, kept out of the environment."""
    pins = _REQUIREMENTS / "headers.txt"

    def install(folder: Path) -> None:
        pip = [str(environment / "bin/python"), "-m", "pip", "install", "--no-deps", "--no-compile"]
        run([*pip, "--target", folder, "--requirement", pins])

    return ensure(f"headers-{digest(pins.read_text())}", "the DLPack and NVTX headers", install)
