"""Loads generated C, and compiles it only if no earlier process has.

An entry is a folder named after its key, with the sources and `library.so`. The library ends in a
checksum, which the loader ignores.
"""

import contextlib
import ctypes
import errno
import hashlib
import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from opwright.compiler import cache_folder, toolchain
from opwright.compiler.toolchain import CompilerError, Toolchain, Unit

Build = Callable[[Path], None]

_LIBRARY = "library.so"
_MEMORY_FOLDER = "/dev/shm"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_warned: set[str | None] = set()


class CacheWarning(UserWarning):
    """Compiled graphs are not kept."""


def load(units: Sequence[Unit]) -> ctypes.CDLL:
    """The library made of `units`. Loads of the same units may share its static variables."""
    if not units:
        raise ValueError("opwright: a library needs at least one unit")
    tools = toolchain.find()
    return load_built(_key(tools, units), lambda path: tools.build(units, path))


def load_built(key: str, build: Build) -> ctypes.CDLL:
    """The library that `build` writes at the path it is given. `key` stands for its contents."""
    most = cache_folder.limit()
    failures: list[OSError | CompilerError] = []
    try:
        entry = cache_folder.prepare() / key
        return _reuse(entry) or _add(build, entry, most)
    except (OSError, CompilerError) as error:
        failures.append(error)
    # A linker can die of a full disk without saying so. Only a build elsewhere tells.
    for elsewhere in (_build_in_temporary_folder, _build_in_memory):
        try:
            library = elsewhere(build)
        except (OSError, CompilerError) as error:
            failures.append(error)
        else:
            _warn(failures[0])
            return library
    for failure in failures:
        if isinstance(failure, CompilerError):
            raise failure
    raise CompilerError(
        "opwright: a compiled graph can be written neither to the cache, nor to the temporary "
        f"folder, nor to {_MEMORY_FOLDER}: {'; '.join(map(str, failures))}. Free some space, or "
        "set XDG_CACHE_HOME or TMPDIR to a folder that has some."
    )


def _build_in_temporary_folder(build: Build) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="opwright-") as folder:
        build(Path(folder, _LIBRARY))
        return _open_new(Path(folder, _LIBRARY))


def _build_in_memory(build: Build) -> ctypes.CDLL:
    """The temporary folder is often on the cache's disk."""
    with tempfile.TemporaryDirectory(prefix="opwright-", dir=_MEMORY_FOLDER) as folder:
        path = Path(folder, _LIBRARY)
        build(path)
        if not hasattr(os, "memfd_create"):  # a Python that was built for an old glibc
            return _open_new(path)
        # Containers map no code from that folder. The link gives the loader a name of its own for
        # a descriptor whose number will be used again.
        with open(os.memfd_create(_LIBRARY), "wb") as copy:
            copy.write(path.read_bytes())
            copy.flush()
            path.unlink()
            path.symlink_to(f"/proc/self/fd/{copy.fileno()}")
            return _open_new(path)


def _key(tools: Toolchain, units: Sequence[Unit]) -> str:
    digest = hashlib.sha256(tools.identity().encode())
    for unit in units:
        digest.update(f"{unit.optimised} {len(unit.text)} {unit.text}".encode())
    return digest.hexdigest()[:40]


def _checksum(entry: Path, code: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + code).digest()


def _reuse(entry: Path) -> ctypes.CDLL | None:
    try:
        # Loading a truncated library kills the process.
        data = (entry / _LIBRARY).read_bytes()
        if data[-_CHECKSUM_BYTES:] != _checksum(entry, data[:-_CHECKSUM_BYTES]):
            return None
        library = ctypes.CDLL(str(entry / _LIBRARY))
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(entry)
    return library


def _add(build: Build, entry: Path, most: int) -> ctypes.CDLL:
    cache_folder.remove(entry)
    draft = Path(tempfile.mkdtemp(dir=cache_folder.drafts(entry.parent)))
    path = draft / _LIBRARY
    try:
        try:
            build(path)
            if path.exists():
                with path.open("r+b") as file:
                    file.write(_checksum(entry, file.read()))
            # Loaded before it is published, when no other process can evict it.
            library = _open_new(path)
        except CompilerError as error:
            # The sources are kept, for whoever reads the message.
            path.unlink(missing_ok=True)
            _publish(draft, entry, most)
            raise CompilerError(str(error).replace(str(draft), str(entry))) from None
        _publish(draft, entry, most)
        return library
    finally:
        cache_folder.remove(draft)


def _publish(draft: Path, entry: Path, most: int) -> None:
    for file in draft.iterdir():
        if file.suffix == ".c" or file.name == _LIBRARY:
            file.chmod(0o600)
        else:
            cache_folder.remove(file)
    try:
        draft.rename(entry)
        cache_folder.account_for(entry, most)
    except OSError as error:
        # Else another process has published the same entry meanwhile, or removed something.
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            cache_folder.remove(entry)
            _warn(error)


def _open_new(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise CompilerError(
            f"opwright: the C compiler's output cannot be loaded: {error}. Check that CC compiles "
            "for this machine, and OPWRIGHT_CFLAGS."
        ) from None


def _warn(error: Exception) -> None:
    home = os.environ.get("XDG_CACHE_HOME")
    if home not in _warned:
        _warned.add(home)
        warnings.warn(
            f"opwright: compiled graphs are not kept, as the cache cannot be used: {error}. "
            "Make room on its disk, repair or delete it, or set XDG_CACHE_HOME to another folder.",
            CacheWarning,
            stacklevel=3,
        )
