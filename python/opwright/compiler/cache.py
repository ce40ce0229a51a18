"""Loads generated C, and compiles it only if no earlier process has.

An entry is a folder named after its key, with the sources and `library.so`. The library ends in a
checksum, which the loader ignores.
"""

import contextlib
import ctypes
import hashlib
import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

from opwright.compiler import cache_folder, toolchain
from opwright.compiler.toolchain import CompilerError, Toolchain, Unit

_LIBRARY = "library.so"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_warned: set[str | None] = set()


class CacheWarning(UserWarning):
    """Compiled graphs are not kept."""


def load(units: Sequence[Unit]) -> ctypes.CDLL:
    """The library made of `units`. Loads of the same units may share its static variables."""
    if not units:
        raise ValueError("opwright: a library needs at least one unit")
    tools = toolchain.find()
    most = cache_folder.limit()
    key = _key(tools, units)
    try:
        entry = cache_folder.prepare() / key
        return _reuse(entry) or _add(tools, units, entry, most)
    except OSError as error:
        _warn(error)
    with tempfile.TemporaryDirectory(prefix="opwright-") as folder:
        tools.build(units, Path(folder, _LIBRARY))
        return _open_new(Path(folder, _LIBRARY))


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


def _add(tools: Toolchain, units: Sequence[Unit], entry: Path, most: int) -> ctypes.CDLL:
    cache_folder.remove(entry)
    draft = Path(tempfile.mkdtemp(dir=cache_folder.drafts(entry.parent)))
    path = draft / _LIBRARY
    try:
        try:
            tools.build(units, path)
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
    # It fails if another process has published the same entry meanwhile.
    with contextlib.suppress(OSError):
        draft.rename(entry)
        cache_folder.account_for(entry, most)


def _open_new(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise CompilerError(
            f"opwright: the C compiler's output cannot be loaded: {error}. Check that CC compiles "
            "for this machine, and OPWRIGHT_CFLAGS."
        ) from None


def _warn(error: OSError) -> None:
    home = os.environ.get("XDG_CACHE_HOME")
    if home not in _warned:
        _warned.add(home)
        warnings.warn(
            f"opwright: compiled graphs are not kept, as the cache cannot be used: {error}. "
            "Repair or delete it, or set XDG_CACHE_HOME to a folder of your own.",
            CacheWarning,
            stacklevel=3,
        )
