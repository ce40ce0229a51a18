"""tools/bazel, with stand-ins for the programs that download."""

import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

# It logs its call, waits for the file `go`, and installs a buildifier that prints its arguments.
INSTALLER = """#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && ls "$2" > "$HOME/found" && touch "$2/partial" && echo call >> "$HOME/calls"
while [ ! -e "$HOME/go" ]; do sleep 0.02; done
[ -e "$HOME/offline" ] && echo "no route to the channel" && exit 1
printf '#!/bin/sh\\nprintf "[%%s]" "$@"\\n' > "$2/bin/buildifier" && chmod +x "$2/bin/buildifier"
"""
_ON_X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the pinned toolchain needs it")


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "a home"
    (home / "bin").mkdir(parents=True)
    for tool in ("gcc", "g++", "dirname", "readlink", "mkdir", "ls", "touch", "sleep", "chmod"):
        (home / "bin" / tool).symlink_to(shutil.which(tool))
    (home / "bin/python3").symlink_to(Path(sys.executable).resolve())
    (home / "bin/micromamba").write_text(INSTALLER)
    (home / "bin/micromamba").chmod(0o755)
    return home


@pytest.fixture
def checkout(home, tmp_path):
    """On a machine with no GCC, where only a pinned build gets as far as installing Bazel."""
    (home / "bin/gcc").unlink()
    (home / "go").touch()
    (home / "offline").touch()
    for folder in ("tools/bootstrap", "toolchains/requirements"):
        shutil.copytree(folder, tmp_path / "checkout" / folder)
    shutil.copy("tools/bazel", tmp_path / "checkout/tools")
    shutil.copy(".bazelversion", tmp_path / "checkout")
    (tmp_path / "checkout/WORKSPACE").touch()
    return tmp_path / "checkout"


def start(home, *arguments, cwd=None, **environment):
    return subprocess.Popen(
        ["tools/bazel", *(arguments or ["--tool", "buildifier", "two words"])],
        cwd=cwd,
        env={"HOME": str(home), "PATH": str(home / "bin"), **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def await_installer(home):
    while not (home / "calls").exists():
        time.sleep(0.02)


def test_two_runs_at_once_install_once(home):
    first = start(home)
    await_installer(home)
    second = start(home)
    assert "waiting for another run" in second.stderr.readline()
    (home / "go").touch()
    assert [run.communicate()[0] for run in (first, second)] == ["[two words]"] * 2
    assert (home / "calls").read_text() == "call\n"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_install_starts_afresh(home, how):
    run = start(home)
    await_installer(home)
    os.killpg(run.pid, how)
    assert "Traceback" not in run.communicate()[1]
    (home / "go").touch()
    assert start(home).communicate()[0] == "[two words]"
    assert (home / "found").read_text() == "bin\n"


def test_a_failed_install_shows_its_output(home):
    (home / "go").touch()
    (home / "offline").touch()
    run = start(home)
    assert "no route to the channel" in run.communicate()[1]
    assert run.returncode == 1


@pytest.mark.parametrize("program", ["python3", "gcc", "g++", "micromamba"])
def test_a_missing_prerequisite_is_named(home, program):
    (home / "bin" / program).unlink()
    run = start(home, "build", "--config=host")
    message = run.communicate()[1].splitlines()[-1]
    assert (run.returncode, message.split()[1], " is missing. Install" in message) == (
        1,
        program,
        True,
    )


@pytest.mark.parametrize(
    ("command", "settings", "is_hermetic"),
    [
        ("build --config hermetic", "", True),
        ("build", "build --config=ci  # for all\nbuild:ci --config='remote_exec'", True),
        ("run x -- --config=hermetic", "build:ci --config=hermetic\n# build --config=ci", False),
        ("build --config=a", "build:a --config=a\nimport .bazelrc\nbuild 'open", False),
    ],
)
def test_a_hermetic_build_asks_for_no_compiler(home, command, settings, is_hermetic):
    for program in ("gcc", "micromamba"):
        (home / "bin" / program).unlink()
    (home / ".bazelrc").write_text(f"try-import {home.parent}/more\n")
    (home.parent / "more").write_text(settings)
    message = start(home, *command.split()).communicate()[1].splitlines()[-1]
    assert ("gcc is missing" in message) != is_hermetic
    assert ("conda is missing" in message) == is_hermetic


@_ON_X86
@pytest.mark.parametrize(
    ("flags", "environment", "message"),
    [
        ("", {}, "installing bazel"),
        ("", {"CC": ""}, "installing bazel"),
        ("--config=host", {}, "gcc is missing"),
        ("--config=rules_cuda", {}, "gcc is missing"),
        ("", {"CUDA_HOME": "/cuda"}, "gcc is missing"),
        ("--repo_env=CC=gcc", {}, "gcc is missing"),
        ("", {"CC": "clang"}, "clang is missing"),
        ("--config=hermetic", {"CC": "clang"}, "installing bazel"),
        ("--config=host --config=hermetic", {}, "Leave one out"),
    ],
)
def test_the_toolchain_is_pinned_unless_another_is_named(
    home, checkout, flags, environment, message
):
    run = start(home, "build", *flags.split(), cwd=checkout, **environment)
    assert message in run.communicate()[1]


@_ON_X86
def test_an_optimisations_base_is_pinned_too(home, checkout):
    """The working tree's wrapper builds it, in another folder."""
    (checkout / "tools/bazel").unlink()
    (checkout / "tools/bazel").symlink_to(Path("tools/bazel").absolute())
    assert "installing bazel" in start(home, "build", cwd=checkout).communicate()[1]


def test_the_toolchain_is_the_machines_in_another_workspace_or_without_conda(home, checkout):
    (home / "WORKSPACE").touch()
    (home / "tools").mkdir()
    (home / "tools/bazel").symlink_to(checkout / "tools/bazel")
    assert "gcc is missing" in start(home, "build", cwd=home).communicate()[1]
    (home / "bin/micromamba").unlink()
    assert "gcc is missing" in start(home, "build", cwd=checkout).communicate()[1]


def test_bazelisks_bazel_is_used(home):
    assert (
        start(home, "--version", BAZEL_REAL=shutil.which("ls")).communicate()[0].startswith("ls ")
    )
    assert not (home / "calls").exists()
