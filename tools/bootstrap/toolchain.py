"""The pinned toolchain or this machine's: which, and Bazel's flags for it. See docs/hermetic.md."""

import functools
import os
import platform
import shlex
import shutil
import sysconfig
from collections.abc import Callable
from pathlib import Path

import hermetic
import identity
import packages
from flags import Flags
from store import SetupError

_PINNED, _OF_HOST = ("hermetic", "remote_exec"), ("host", "rules_cuda")
_OLDEST_GLIBC = (2, 28)


def _is_pinned_by_default(flags: Flags, workspace: Path) -> bool:
    """Another workspace may link this machine's libraries, which the pinned GCC does not see."""
    named = {name for name, value in os.environ.items() if value}
    named |= {value.partition("=")[0] for value in flags.values("--repo_env")}
    libc, release = platform.libc_ver()
    return (
        # Any checkout that has this file, such as the base of an optimisation.
        (workspace / "tools/bootstrap" / Path(__file__).name).is_file()
        and not flags.has_config(*_OF_HOST)
        and named.isdisjoint({"CC", "CUDA_HOME"})
        and (platform.machine(), libc) == ("x86_64", "glibc")
        and tuple(map(int, release.split(".")[:2])) >= _OLDEST_GLIBC
        and any(map(shutil.which, packages.CONDAS))
    )


def _by_default() -> list[str]:
    """It builds what the machine's toolchain would: CUDA if that has nvcc, and for its Python."""
    has_nvcc = any(map(shutil.which, ["nvcc", "/usr/local/cuda/bin/nvcc"]))
    cuda = os.environ.get("OPWRIGHT_CUDA") or str(int(has_nvcc))
    hermetic.install_all(with_cuda=cuda != "0")
    lines = [f"common --config=hermetic {shlex.quote(f'--repo_env=OPWRIGHT_CUDA={cuda}')}"]
    if packages.has_headers():
        lines.append(f"common --repo_env=OPWRIGHT_WHEEL_PYTHON={sysconfig.get_python_version()}")
    return lines


def _as_asked() -> list[str]:
    hermetic.install_all(with_cuda=os.environ.get("OPWRIGHT_CUDA") != "0")
    return []


def _of_host(compiler: str) -> list[str]:
    environment = packages.python_environment()
    common = [
        f"--repo_env=OPWRIGHT_PYTHON={environment}/bin/python",
        f"--repo_env=OPWRIGHT_HEADERS={packages.headers(packages.pip_of(environment))}",
        f"--repo_env=OPWRIGHT_COMPILER_ID={compiler}",
    ]
    build = [f"--{kind}_env=OPWRIGHT_COMPILER_ID={compiler}" for kind in ("action", "host_action")]
    return [f"common {shlex.join(common)}", f"build {shlex.join(build)}"]


def choose(flags: Flags, workspace: Path) -> Callable[[], list[str]]:
    """Refuses at once what cannot work. The result installs it, and gives lines of a bazelrc."""
    if flags.has_config(*_PINNED) and flags.has_config(*_OF_HOST):
        raise SetupError(
            "the configs hermetic and remote_exec use the pinned toolchain, and host and "
            "rules_cuda this machine's. Leave one out, here or in a bazelrc file."
        )
    if flags.has_config(*_PINNED):
        return _as_asked
    if _is_pinned_by_default(flags, workspace):
        return _by_default
    packages.check_python()
    return functools.partial(_of_host, identity.toolchain())
