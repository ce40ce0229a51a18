"""A folder of installed things, safe against interruption and concurrent use."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

_COMPLETE = ".opwright-complete"
# Installers inherit the locks, so one that outlives a killed wrapper still keeps the next one out.
_held_locks: list[int] = []


class SetupError(Exception):
    """A prerequisite is missing, or an installer failed."""


def home() -> Path:
    if chosen := os.environ.get("OPWRIGHT_TOOLS"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opwright" / "tools"


def say(message: str) -> None:
    print(f"tools/bazel: {message}", file=sys.stderr, flush=True)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def is_installed(name: str) -> bool:
    return (home() / name / _COMPLETE).exists()


def ensure(name: str, what: str, install: Callable[[Path], None]) -> Path:
    """Returns the folder `name`, which `install` fills unless an earlier run finished doing so.

    Environments record their own path, so they cannot be built elsewhere and renamed into place.
    A marker file is written last instead.
    """
    folder = home() / name
    if is_installed(name):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / f"{folder.name}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another run that is installing {what}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_installed(name):
            say(f"installing {what} in {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            _held_locks.append(lock.fileno())
            try:
                install(folder)
            finally:
                _held_locks.pop()
            (folder / _COMPLETE).touch()
    return folder


def run(command: Sequence[str | Path], cwd: Path | None = None) -> str:
    """Runs an installer quietly. Its output is shown only if it fails."""
    done = subprocess.run(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        pass_fds=_held_locks,
    )
    if done.returncode:
        tail = "\n".join(done.stdout.splitlines()[-25:])
        raise SetupError(f"`{' '.join(map(str, command))}` failed:\n{tail}")
    return done.stdout


def require(programs: Sequence[str], fix: str) -> str:
    """The path of the first of `programs` that is on PATH."""
    for program in programs:
        if path := shutil.which(program):
            return path
    raise SetupError(f"{' or '.join(programs)} is missing. {fix}")


def write_once(name: str, text: str) -> Path:
    """A file named after its contents, published by rename."""
    path = home() / "settings" / f"{digest(text)}.{name}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(path)
    return path
