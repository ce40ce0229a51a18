"""Programs from conda-forge, and the pinned Python packages."""

import importlib.util
import os
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from store import SetupError, digest, ensure, require, run

ROOT = Path(__file__).resolve().parents[2]
REQUIREMENTS = ROOT / "toolchains" / "requirements"
PINS = REQUIREMENTS / "python.txt"
CONDAS = ["micromamba", "mamba", "conda"]

Steps = Sequence[Sequence[str | Path]]  # the options of each `pip install`
FOR_WHEEL: Steps = [["--requirement", REQUIREMENTS / "wheel.txt", "--constraint", PINS]]
FOR_ALL: Steps = [
    ["--requirement", PINS],
    ["--no-deps", "--requirement", REQUIREMENTS / "alone.txt"],
]


def pins_of(steps: Steps) -> str:
    return digest(*(x.read_text() for options in steps for x in options if isinstance(x, Path)))


def conda_create(prefix: Path, what: str, *arguments: str, otherwise: str = "") -> None:
    fix = f"Install one of them, to fetch {what} from conda-forge{otherwise}."
    conda = require(CONDAS, fix)
    channel = ["--override-channels", "--channel", "conda-forge"]
    run([conda, "create", "--yes", "--quiet", "--prefix", prefix, *channel, *arguments])


def conda_program(name: str, version: str) -> Path:
    """The prefix of an environment that holds one program."""
    what, otherwise = (
        f"{name} {version}",
        ", or install Bazelisk and run `bazel`" * (name == "bazel"),
    )

    def install(prefix: Path) -> None:
        conda_create(prefix, what, f"{name}={version}", otherwise=otherwise)

    return ensure(f"{name}-{version}", what, install)


def wants_all() -> bool:
    """Or else only the packages that build a wheel."""
    if (chosen := os.environ.get("OPWRIGHT_PACKAGES") or "all") not in ("all", "wheel"):
        raise SetupError(f"OPWRIGHT_PACKAGES is {chosen!r}; supported: all, wheel.")
    return chosen == "all"


def has_headers() -> bool:
    return (Path(sysconfig.get_path("include")) / "Python.h").exists()


def check_python() -> None:
    if importlib.util.find_spec("ensurepip") is None:
        raise SetupError("Python's venv module is missing. Install it (Debian: python3-venv).")
    if not has_headers():
        raise SetupError("Python.h is missing. Install Python's headers (Debian: python3-dev).")


def python_environment() -> Path:
    """One environment for all packages: a CUDA build of torch finds its libraries only so."""
    if wants_all() and sys.version_info < (3, 11):
        raise SetupError(
            f"python3 is {sys.version.split()[0]}, and the tests' packages need 3.11 or later. "
            "Put a newer one first on PATH. `pip install .` does work with this one."
        )
    steps, what = FOR_WHEEL, "the Python packages that build a wheel"
    if wants_all():
        steps, what = FOR_ALL, "the Python packages (a few minutes)"

    def install(folder: Path) -> None:
        run([sys.executable, "-m", "venv", folder])
        for options in steps:
            run([folder / "bin/python", "-m", "pip", "install", *options])

    return ensure(f"python-{digest(pins_of(steps), sys.version, sys.base_prefix)}", what, install)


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


def apart(pip: Sequence[str | Path], name: str, what: str) -> Path:
    """Packages that are wanted for their headers or programs alone, kept out of the environment."""
    pins = REQUIREMENTS / f"{name}.txt"

    def install(folder: Path) -> None:
        run(
            [
                *pip,
                "install",
                "--no-deps",
                "--no-compile",
                "--target",
                folder,
                "--requirement",
                pins,
            ]
        )

    return ensure(f"{name}-{digest(pins.read_text())}", what, install)


def headers(pip: Sequence[str | Path]) -> Path:
    return apart(pip, "headers", "the headers of DLPack, NVTX and CuTe")


def pip_of(environment: Path) -> list[str | Path]:
    return [environment / "bin/python", "-m", "pip"]
