"""Finds the C compiler, and turns translation units into a shared library."""

import errno
import functools
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from opwright import runtime
from opwright.compiler import hashing
from opwright.contract.isas import ARITHMETIC_COPTS, ISAS
from opwright.registry import LIBRARIES, PACKAGE

HEADERS = PACKAGE / "_include"
_RUNTIME = LIBRARIES / "libopwright.so"

_COPTS = [
    "-std=gnu11",
    "-fPIC",
    "-pipe",
    "-fvisibility=hidden",
    "-fno-trapping-math",
    "-Werror=implicit-function-declaration",
]
# These change results, and the first three also make the whole process flush denormals.
_UNSAFE = ["-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-ffinite-math-only"]
# A compiler that says one of these could not write its output. The last is a signal's name.
_NO_ROOM = {os.strerror(code): code for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)} | {
    "File size limit exceeded": errno.EFBIG
}
_COMPILERS = ["cc", "gcc", "clang"]
_WITHOUT_ONE = 'The backend "opwright_ref" needs no compiler.'


class CompilerError(RuntimeError):
    """There is no C compiler, or it failed."""


@dataclass(frozen=True)
class Unit:
    """A translation unit. Glue that takes no time to run need not be optimised."""

    text: str
    optimised: bool = True


@dataclass(frozen=True)
class Toolchain:
    command: tuple[str, ...]
    flags: tuple[str, ...]

    def identity(self) -> str:
        """All but the source that decides what a library holds. It starts no process."""
        # In `ccache gcc`, both words are programs.
        programs = [os.path.realpath(path) for path in map(shutil.which, self.command) if path]
        stamps = [(path, os.path.getsize(path), os.path.getmtime(path)) for path in programs]
        return ascii((self.command, self.flags, stamps, _installation()))

    def build(self, units: Sequence[Unit], library: Path) -> None:
        """Writes `library`, and its sources beside it. Raises OSError if they do not fit."""
        folder = library.parent
        sources = {folder / f"unit{number}.c": unit for number, unit in enumerate(units)}
        for source, unit in sources.items():
            source.write_text(unit.text, encoding="utf-8")
        link: list[str | Path] = ["-shared", _RUNTIME, "-lm", "-o", library]
        if len(units) == 1:
            self._run(folder, units[0].optimised, [*sources, *link])
            return

        def compile_one(source: Path) -> Path:
            output = source.with_suffix(".o")
            self._run(folder, sources[source].optimised, ["-c", source, "-o", output])
            return output

        # The slowest go first, so that the cores finish together.
        order = sorted(sources, key=lambda s: (sources[s].optimised, len(sources[s].text)))[::-1]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            objects = list(pool.map(compile_one, order))
        self._run(folder, True, [*objects, *link])

    def _run(self, folder: Path, optimised: bool, arguments: Sequence[str | Path]) -> None:
        level = "-O2" if optimised else "-O0"
        command = [*self.command, level, f"-I{HEADERS}", *self.flags, *map(str, arguments)]
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                # So a compiler that is killed leaves its files where they are swept, and its
                # messages are those of _NO_ROOM.
                env={**os.environ, "TMPDIR": str(folder), "LC_ALL": "C"},
            )
        except OSError as error:
            raise CompilerError(
                f"opwright: the C compiler {command[0]} does not start: {error.strerror}. "
                f"Set CC to GCC or Clang. {_WITHOUT_ONE}"
            ) from None
        if done.returncode:
            for message, code in _NO_ROOM.items():
                if message in done.stdout:
                    raise OSError(code, message, str(folder))
            said = "\n".join(done.stdout.splitlines()[:40])
            raise CompilerError(
                f"opwright: the C compiler failed with status {done.returncode}.\n"
                f"{shlex.join(command)}\n{said}\n"
                "Check that CC is GCC or Clang with the C library's headers, and OPWRIGHT_CFLAGS."
            )


def find() -> Toolchain:
    """The compiler and flags that the environment and the instruction set in use ask for."""
    chosen = _words("CC")
    program = next(filter(None, map(shutil.which, chosen[:1] or _COMPILERS)), None)
    if not program:
        found = (
            f"CC names {chosen[0]!r}, which is no program"
            if chosen
            else f"none of {', '.join(_COMPILERS)} is on PATH"
        )
        raise CompilerError(
            f"opwright: there is no C compiler: {found}. Install GCC or Clang (Debian: apt install "
            f"gcc libc6-dev), or set CC to one. {_WITHOUT_ONE}"
        )
    flags = (*_COPTS, *ARITHMETIC_COPTS, *ISAS[runtime.isa()].copts, *_words("OPWRIGHT_CFLAGS"))
    return Toolchain((os.path.abspath(program), *chosen[1:]), flags)


def _words(variable: str) -> list[str]:
    text = os.environ.get(variable, "")
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise CompilerError(
            f"opwright: {variable} is {text!r}, which a shell could not split into words: {error}"
        ) from None
    for word in words:
        if word in _UNSAFE:
            raise CompilerError(
                f"opwright: {variable} has {word}, which changes results. Remove it."
            )
    return words


@functools.cache
def _installation() -> str:
    """A hash of the runtime library and of every header."""
    return hashing.digest((), [(_RUNTIME.name, _RUNTIME.read_bytes()), *hashing.files_in(HEADERS)])
