"""Puts together Bazel's command line."""

import os
import shlex
import shutil

import packages
import rule_sets
from store import SetupError, digest, home, require, run, say, write_once

_BUILDIFIER = "8.5.1"


def _compiler_identity() -> str:
    """Bazel keys an action by its compiler's path alone, so the version goes in by this route."""
    compiler = require([os.environ.get("CC") or "gcc"], "Install GCC 12 or later.")
    require(["g++"], "Install it (Debian: build-essential).")
    cross = shutil.which("aarch64-linux-gnu-gcc")
    return digest(*(run([tool, "--version"]) for tool in (compiler, cross) if tool))


def _bazel() -> list[str]:
    if real := os.environ.get("BAZEL_REAL"):
        return [real]
    prefix = packages.conda_program("bazel", (packages.ROOT / ".bazelversion").read_text().strip())
    os.environ["JAVA_HOME"] = str(prefix / "lib/jvm")
    # The package's `bazel` script splits arguments at spaces, and under another root its
    # process-wrapper does not find its libraries.
    return [str(prefix / "bin/bazel-real"), f"--output_user_root={prefix}/share/bazel"]


def _settings(compiler: str) -> str:
    environment = packages.python_environment()
    flags = [
        f"--repo_env=OPWRIGHT_PYTHON={environment}/bin/python",
        f"--repo_env=OPWRIGHT_HEADERS={packages.headers(environment)}",
        f"--repo_env=OPWRIGHT_COMPILER_ID={compiler}",
        *(f"--override_repository={name}={path}" for name, path in rule_sets.overrides().items()),
    ]
    keys = [f"--{scope}_env=OPWRIGHT_COMPILER_ID={compiler}" for scope in ("action", "host_action")]
    # Shared among checkouts, so that a second clone starts warm.
    cache = [f"--disk_cache={home() / 'actions'}", "--experimental_disk_cache_gc_max_size=4G"]
    return f"common {shlex.join(flags)}\nbuild {shlex.join(keys + cache)}\n"


def _command(arguments: list[str]) -> list[str]:
    packages.check_python()
    compiler = _compiler_identity()
    if arguments[:1] == ["--tool"]:
        if arguments[1:2] == ["buildifier"]:
            folder = packages.conda_program("buildifier", _BUILDIFIER)
        else:
            folder = packages.python_environment()
        tool = folder / "bin" / "".join(arguments[1:2])
        if not tool.is_file():
            raise SetupError("--tool takes buildifier, python, ruff, mypy or clang-format.")
        return [str(tool), *arguments[2:]]
    bazel = _bazel()
    if arguments == ["--version"]:
        return [bazel[0], *arguments]
    return [*bazel, f"--bazelrc={write_once('bazelrc', _settings(compiler))}", *arguments]


def main(arguments: list[str]) -> int:
    try:
        command = _command(arguments)
        os.execv(command[0], command)
    except (SetupError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("interrupted; run it again to go on")
        return 130
