"""What results depend on and Bazel does not see. Each digest goes into the keys of those results.

They are taken anew for each command, so neither a server nor an output base can keep an old one.
"""

import hashlib
import os
import platform
import shutil
import subprocess
from pathlib import Path

from store import SetupError, digest, require, run

_CPUINFO = Path("/proc/cpuinfo")
# The oracles choose their code by maker and model as well as by feature.
_X86_FIELDS = ("vendor_id", "cpu family", "model", "flags")
_ARM_FIELDS = ("CPU implementer", "CPU part", "Features")
_GPU_SECONDS = 60
_CROSS = "aarch64-linux-gnu-gcc"


def _versions(*programs: str) -> list[str]:
    return [run([path, "--version"]) for path in map(shutil.which, programs) if path]


def _compiler(name: str) -> list[str]:
    """With the programs that it runs, and the C library that it links. Nothing if it is absent."""
    if not (gcc := shutil.which(name)):
        return []
    binutils = (run([gcc, f"-print-prog-name={program}"]).strip() for program in ("as", "ld"))
    libc = Path(run([gcc, "-print-file-name=libc.so.6"]).strip())
    code = libc.read_bytes() if libc.is_file() else b""
    return [*_versions(gcc, *binutils), hashlib.sha256(code).hexdigest()]


def cross_compiler() -> str:
    """For the NEON tests' actions. It is not pinned."""
    return digest(*_compiler(_CROSS))


def toolchain() -> str:
    """For every action of --config=host. Bazel itself knows a compiler by its path alone."""
    gcc = require(
        [os.environ.get("CC") or "gcc"], "Install GCC 12 or later, or pass --config=hermetic."
    )
    require(["g++"], "Install it (Debian: build-essential).")
    return digest(*_compiler(gcc))


def _processors() -> list[str]:
    """Each kind once, however many cores there are."""
    facts = set()
    for line in _CPUINFO.read_text(errors="replace").splitlines():
        field, _, value = (part.strip() for part in line.partition(":"))
        if field in _X86_FIELDS + _ARM_FIELDS:
            facts.add(f"{field}: {sorted(value.split())}")
    return [platform.machine(), *sorted(facts)]


def _gpus() -> list[str]:
    facts = sorted(path.name for path in Path("/dev").glob("nvidia[0-9]*"))
    if program := shutil.which("nvidia-smi"):
        query = [program, "--query-gpu=name,uuid,driver_version", "--format=csv,noheader"]
        try:
            # It fails where there is no driver, and what it says then is an identity too.
            answer = subprocess.run(query, capture_output=True, timeout=_GPU_SECONDS).stdout
        except subprocess.TimeoutExpired:
            raise SetupError(
                f"{program} did not name the GPUs within {_GPU_SECONDS} s. Mend the driver, or "
                "take that program off PATH."
            ) from None
        facts.append(answer.decode(errors="replace"))
    return facts


def machine() -> str:
    """For tests alone: what is compiled does not depend on the processor that compiles it."""
    return digest(*_processors(), *_gpus(), *_versions("qemu-aarch64"))
