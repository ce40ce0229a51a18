"""The workspace that a tool was started in: Opwright's own, or one that loads Opwright."""

import os
import re
import shlex
import subprocess
from pathlib import Path


def _facts() -> tuple[str, str]:
    try:
        command, label = Path(__file__).with_name("facts.txt").read_text().splitlines()
    except FileNotFoundError:  # run from the checkout, without Bazel
        return "tools/bazel", ""
    return command, label.partition("//")[0]


# REPOSITORY is what comes before `//` in Opwright's labels here: nothing, or such as "@opwright".
_PROGRAM, REPOSITORY = _facts()
BAZEL = shlex.quote(_PROGRAM)
GPU_FLAG = f"--{REPOSITORY}//toolchains:gpu" if REPOSITORY else "--config=gpu"


def run_command(label: str) -> str:
    """How a user here runs one of Opwright's programs, up to its arguments."""
    return f"{BAZEL} run {REPOSITORY}{label} --"


def own_file(path: str) -> str:
    """How a message here names one of Opwright's files."""
    return f"Opwright's {path}" if REPOSITORY else path


def root() -> Path:
    return Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", ".")).absolute()


def outer_environment() -> dict[str, str]:
    """For Bazel: without this program's import path, and the pinned programs and libraries."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHONPATH", "RUNFILES_"))}
    for name in kept.keys() & {"PATH", "LD_LIBRARY_PATH"}:
        folders = kept[name].split(os.pathsep)
        kept[name] = os.pathsep.join(x for x in folders if "opwright_python/gcc/" not in x)
    return kept


def bazel(*arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [_PROGRAM, *arguments],
            cwd=root(),
            env=outer_environment(),
            capture_output=True,
            text=True,
            errors="replace",
        )
    except (FileNotFoundError, PermissionError) as error:
        raise ValueError(
            f"this runs Bazel as `{BAZEL}`, which failed: {error.strerror}. Put `bazel` on PATH, "
            "or make tools/bazel an executable that runs it."
        ) from None


def package_of(name: str) -> str | None:
    """The Bazel package that declares an operator, such as "ops/rms_norm".

    The usual places are tried first, since a query finds nothing in a package that is broken.
    """
    ops, folder = root() / "ops", name
    while folder and not (ops / folder / "BUILD.bazel").exists():
        folder = folder.rpartition("_")[0]
    kernel = f"{name.removeprefix(folder + '_')}_kernel.c"  # of a package's second operator
    if folder == name or (folder and (ops / folder / kernel).exists()):
        return f"ops/{folder}"
    query = f'filter(":{re.escape(name)}[.]sources$", kind(op_sources, //...))'
    labels = bazel("query", "--keep_going", query).stdout.split()
    if len(labels) > 1:
        packages = " and ".join(label.partition(":")[0] for label in labels)
        raise ValueError(f"{packages} each have an operator {name}. Rename all but one.")
    return labels[0].removeprefix("//").partition(":")[0] if labels else None
