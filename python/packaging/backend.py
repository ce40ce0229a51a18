"""The PEP 517 backend. Only build_wheel runs Bazel. See docs/installing.md."""

import contextlib
import importlib.util
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NoReturn

import describe
import sdist

Settings = dict[str, str | list[str]] | None

_HERE = Path(__file__).resolve().parent
_ROOT = _HERE.parents[1]
_TARGET = "//python:wheel"
_PYTHON = sysconfig.get_python_version()
# Bazel then neither makes nor removes the bazel-* links of the checkout.
_NO_LINKS = "--symlink_prefix=/"

# Importing the backend has left its bytecode in the user's checkout.
with contextlib.suppress(OSError):
    for module in (__file__, describe.__file__, sdist.__file__):
        Path(importlib.util.cache_from_source(module)).unlink(missing_ok=True)
    (_HERE / "__pycache__").rmdir()


def _refuse(reason: str) -> NoReturn:
    raise SystemExit(f"opwright: {reason}")


def _metadata() -> tuple[str, dict[str, str]]:
    """NAME-VERSION, and the files of the dist-info folder."""
    project = describe.read_project(_ROOT / "pyproject.toml")
    project["version"] = describe.read_version(_ROOT / "python/opwright/__init__.py")
    texts = describe.describe(project, _ROOT / project["readme"], project["license-files"])
    return f"{project['name']}-{project['version']}", texts


def _check_machine() -> None:
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        _refuse(f"this is {sysconfig.get_platform()}; supported: Linux on x86-64 or AArch64.")
    if sys.implementation.name != "cpython" or sys.abiflags:
        _refuse(f"this Python is {sysconfig.get_config_var('SOABI')}; supported: plain CPython.")


def _user_flags(settings: Settings) -> list[str]:
    for key in settings or {}:
        if key != "bazel-flags":
            _refuse(f"there is no build setting {key!r}; supported: bazel-flags.")
    given = (settings or {}).get("bazel-flags", [])
    try:
        return shlex.split(given if isinstance(given, str) else " ".join(given))
    except ValueError as error:
        _refuse(f"bazel-flags is {given!r}, which a shell could not split: {error}.")


def _environment(scratch: Path) -> dict[str, str]:
    """Puts the Python that pip runs on first on PATH, where the build looks for it."""
    # What tools/bazel installs must outlive the virtual environment that this may be.
    python = Path(sys.base_prefix, "bin", f"python{_PYTHON}")
    python = python if python.exists() else Path(sys.executable).resolve()
    (scratch / "bin").mkdir()
    (scratch / "bin/python3").write_text(f'#!/bin/sh\nexec {shlex.quote(str(python))} "$@"\n')
    (scratch / "bin/python3").chmod(0o755)
    (scratch / f"bin/python{_PYTHON}").symlink_to("python3")
    # These are how pip isolates this process, and would hide the build's own packages.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PIP_BUILD_TRACKER")
    }
    path = f"{scratch / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    return environment | {"PATH": path, "OPWRIGHT_PACKAGES": "wheel"}


def _launcher() -> list[str]:
    """The wrapper, which installs Bazel with conda; or else Bazelisk, which runs the wrapper."""
    bazelisk = shutil.which("bazelisk") or shutil.which("bazel")
    if bazelisk and not any(map(shutil.which, ["micromamba", "mamba", "conda"])):
        return [bazelisk]
    return ["/bin/sh", str(_ROOT / "tools/bazel")]


def _build(scratch: Path, flags: list[str], destination: Path) -> str:
    """Builds with a Bazel server and an output tree of its own, and leaves neither behind."""
    base = scratch / "bazel"
    # If this process is killed, the server ends by itself.
    bazel = [*_launcher(), f"--output_base={base}", "--max_idle_secs=60"]
    environment = _environment(scratch)

    def run(*arguments: str) -> int:
        return subprocess.run([*bazel, *arguments], cwd=_ROOT, env=environment).returncode

    def build(pattern: str, *more: str) -> Path:
        ours = [_NO_LINKS, "--show_progress_rate_limit=10", f"--//python:version={_PYTHON}"]
        if run("build", *ours, *more, *flags, _TARGET):
            _refuse("the build failed, for the reason above. docs/building.md lists what it needs.")
        return next(base.glob(f"execroot/*/bazel-out/*/bin/python/{pattern}"))

    try:
        # Bazel names a wheel before it links the binaries, so their audit comes first.
        policy = json.loads(build("wheel.policy", "--output_groups=policy").read_bytes())["policy"]
        wheel = build("opwright-*.whl", f"--//python:policy={policy}")
        shutil.copyfile(wheel, destination / wheel.name)
        return wheel.name
    finally:
        if base.exists():
            run("clean", "--expunge", _NO_LINKS)


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    stem, texts = _metadata()
    folder = Path(metadata_directory, f"{stem}.dist-info")
    (folder / "licenses").mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    for name in describe.read_project(_ROOT / "pyproject.toml")["license-files"]:
        shutil.copyfile(_ROOT / name, folder / "licenses" / name)
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _check_machine()
    flags = _user_flags(config_settings)
    Path(wheel_directory).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="opwright-") as scratch:
        return _build(Path(scratch), flags, Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    stem, texts = _metadata()
    output = Path(sdist_directory, f"{stem}.tar.gz")
    output.parent.mkdir(parents=True, exist_ok=True)
    sdist.write(_ROOT, texts["METADATA"], output)
    return output.name


def build_editable(*_: object, **__: object) -> NoReturn:
    _refuse(
        "there is no editable install: most of the package is generated or compiled. Install it "
        "without -e, which rebuilds only what changed. To work on it, run `tools/bazel test` or "
        "`tools/bazel --tool python -m pytest` in the checkout, which need no install."
    )


# So that the refusal comes before pip installs anything.
get_requires_for_build_editable = build_editable
