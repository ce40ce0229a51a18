"""Loads generated C, and compiles it only if no earlier process has. It keeps other data too.

An entry is a folder named after its key, with the sources and `library.so`, or with `data`. Each of
those two ends in a checksum, which the loader ignores.
"""

import contextlib
import ctypes
import errno
import hashlib
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from opwright.compiler import cache_folder, hashing, toolchain
from opwright.compiler.toolchain import CompilerError, Unit

Build = Callable[[Path], None]

_LIBRARY, _DATA = "library.so", "data"
_MEMORY_FOLDER = "/dev/shm"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_warned: set[str | None] = set()


class CacheWarning(UserWarning):
    """Compiled graphs are not kept."""


def load(units: Sequence[Unit]) -> ctypes.CDLL:
    """The library made of `units`. Loads of the same units may share its static variables."""
    if not units:
        raise ValueError("opwright: a library needs at least one unit")
    return load_built(key_of(units), lambda path: toolchain.find().build(units, path))


def key_of(units: Sequence[Unit]) -> str:
    texts = ((unit.optimised, unit.text.encode()) for unit in units)
    return hashing.digest(toolchain.find().identity(), texts)


def find(key: str) -> ctypes.CDLL | None:
    """The library of an earlier load, if that is still kept."""
    with contextlib.suppress(OSError):
        return _reuse(cache_folder.prepare() / key)
    return None


def read(key: str) -> bytes | None:
    with contextlib.suppress(OSError):
        return _intact(cache_folder.prepare() / key, _DATA)
    return None


def write(key: str, data: bytes) -> None:
    """A cache that cannot be used is no error."""
    most = cache_folder.limit()
    with contextlib.suppress(OSError):
        entry = cache_folder.prepare() / key
        with _drafting(entry) as draft:
            (draft / _DATA).write_bytes(data + _checksum(entry, data))
            _publish(draft, entry, most)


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


def _checksum(entry: Path, code: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + code).digest()


def _intact(entry: Path, name: str) -> bytes | None:
    """A file without its checksum. The entry counts as used."""
    whole = (entry / name).read_bytes()
    data, checksum = whole[:-_CHECKSUM_BYTES], whole[-_CHECKSUM_BYTES:]
    if checksum != _checksum(entry, data):
        return None
    with contextlib.suppress(OSError):
        os.utime(entry)
    return data


def _reuse(entry: Path) -> ctypes.CDLL | None:
    try:
        # Loading a truncated library kills the process.
        return ctypes.CDLL(str(entry / _LIBRARY)) if _intact(entry, _LIBRARY) else None
    except OSError:
        return None


@contextlib.contextmanager
def _drafting(entry: Path) -> Iterator[Path]:
    cache_folder.remove(entry)
    draft = Path(tempfile.mkdtemp(dir=cache_folder.drafts(entry.parent)))
    try:
        yield draft
    finally:
        cache_folder.remove(draft)


def _add(build: Build, entry: Path, most: int) -> ctypes.CDLL:
    with _drafting(entry) as draft:
        path = draft / _LIBRARY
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


def _publish(draft: Path, entry: Path, most: int) -> None:
    for file in draft.iterdir():
        if file.suffix == ".c" or file.name in (_LIBRARY, _DATA):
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
