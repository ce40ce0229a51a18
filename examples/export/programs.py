"""Builds an exported folder, and one of this example's C programs on it."""

import os
import shlex
import subprocess
import textwrap
from pathlib import Path


def run(*words: object, given: bytes = b"") -> bytes:
    """Returns what it printed."""
    command = list(map(str, words))
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE)
    if done.returncode:
        said = done.stdout[-2000:].decode(errors="replace")
        raise ChildProcessError(f"{shlex.join(command)} failed\n{said}")
    return done.stdout


def build(folder: Path, name: str, program: str) -> list[Path]:
    """Runs `make check` too. Returns how the program's command line starts."""
    report = run("make", "-s", f"-j{len(os.sched_getaffinity(0))}", "-C", folder, "check")
    print(textwrap.indent(report.decode(), "  make check: "), end="")
    source, binary = Path(__file__).with_name(f"{program}.c"), folder / "build" / program
    compiler = [*shlex.split(os.environ.get("CC") or "cc"), "-O2", "-fopenmp", f"-I{folder}"]
    run(*compiler, source, folder / f"build/lib{name}.a", "-lm", "-o", binary)
    return [binary, folder / f"{name}.weights"]
