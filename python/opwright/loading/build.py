"""Builds an export with its own Makefile, into the cache of compiled graphs.

The folder is only read. The key covers the very bytes that are compiled, so a moved folder finds
its library, and a changed one does not.
"""

import ctypes
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from opwright import runtime
from opwright.compiler import cache, hashing, toolchain
from opwright.compiler.toolchain import CompilerError
from opwright.loading.folder import Folder
from opwright.registry import LIBRARIES

# Settings that make takes from the environment, and that are meant for other builds.
_NOT_INHERITED = ("AR", "BUILD", "CPPFLAGS", "GNUMAKEFLAGS", "MAKEFILES", "MAKEFLAGS", "MFLAGS")
_THREADS = Path(__file__).with_name("threads.c")


def _run(command: list[str], place: str, folder: Folder) -> None:
    inherited = {name: text for name, text in os.environ.items() if name not in _NOT_INHERITED}
    done = subprocess.run(
        command,
        cwd=place,
        env={**inherited, "TMPDIR": place},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        said = "\n".join(done.stdout.splitlines()[:40])
        raise CompilerError(
            f"opwright: the export in {folder.path} does not build.\n{said}\n"
            "If its files were changed, export again. Else check CC and OPWRIGHT_CFLAGS."
        )


def library(folder: Folder) -> ctypes.CDLL:
    tools, isa = toolchain.find(), runtime.isa()
    flags = shlex.split(os.environ.get("OPWRIGHT_CFLAGS", ""))
    sources = folder.sources | {_THREADS.name: _THREADS.read_bytes()}
    key = hashing.digest(("export", isa, tools.identity()), sorted(sources.items()))

    def build(target: Path) -> None:
        if not (make := shutil.which("make")):
            raise CompilerError(
                "opwright: building an export needs GNU make, which is not on PATH. Install it "
                "(Debian: apt install make)."
            )
        with tempfile.TemporaryDirectory(dir=target.parent) as place:
            for path, text in sources.items():
                Path(place, path).parent.mkdir(parents=True, exist_ok=True)
                Path(place, path).write_bytes(text)
            archive, jobs = f"build/lib{folder.name}.a", len(os.sched_getaffinity(0))
            settings = {"CC": tools.command, "CFLAGS": flags, "ISA": [isa]}
            quoted = [
                f"{k}={shlex.join(words).replace('$', '$$')}" for k, words in settings.items()
            ]
            _run([make, "-s", f"-j{jobs}", *quoted, archive], place, folder)
            # Two models may have one name, so each library binds to its own symbols.
            shared = ["-O2", *flags, "-fPIC", "-shared", "-Wl,-Bsymbolic", _THREADS.name]
            whole = ["-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"]
            needed = [str(LIBRARIES / "libopwright.so"), "-lm"]
            _run([*tools.command, *shared, *whole, *needed, "-o", str(target)], place, folder)

    return cache.load_built(key, build)
