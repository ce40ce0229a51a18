"""Where compiled graphs are kept: a folder that is private to the user, and bounded in size.

It holds a folder for each entry, `drafts` for builds under way, and `usage`, whose lines add up to
no less than the entries' size. Nothing is locked: any process may remove any entry at any time.
There is no index, as diskcache has, because a hit must work on a full disk and on NFS.
"""

import contextlib
import math
import os
import shutil
import stat
import time
from pathlib import Path

_NAME = "compiled-v1"
_DEFAULT_MB = 512
_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH
# No build takes this long, so an older draft is that of a killed process.
_ABANDONED_AFTER_SECONDS = 6 * 3600
# Evicting more than is needed makes scans rare.
_KEPT_SHARE = 0.8


def limit() -> int:
    """The most that the entries may take, in bytes."""
    text = os.environ.get("OPWRIGHT_CACHE_MB") or str(_DEFAULT_MB)
    with contextlib.suppress(ValueError):
        if 0 <= (size := float(text) * 2**20) < math.inf:
            return int(size)
    raise ValueError(
        f"opwright: OPWRIGHT_CACHE_MB is {text!r}; supported: a number of MiB, 0 or more"
    )


def prepare() -> Path:
    """Makes the folder if need be. Raises OSError unless code may be loaded from it."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(home):
        home = os.path.expanduser("~/.cache")
    if not os.path.isabs(home):
        raise OSError("the user has no home folder")
    os.makedirs(home, 0o700, exist_ok=True)

    # The build's tools share this one, and make it with the user's umask.
    parent = Path(home, "opwright")
    if (mode := _own(parent)) & _OTHERS_WRITE:
        parent.chmod(mode & ~_OTHERS_WRITE)
    root = parent / _NAME
    if (mode := _own(root)) & _OTHERS_WRITE:
        raise PermissionError(f"other users may have written to {root}")
    if mode & 0o077:
        root.chmod(mode & ~0o077)
    if os.statvfs(root).f_flag & os.ST_NOEXEC:
        raise PermissionError(f"{root} is on a file system that is mounted noexec")
    return root


def _own(folder: Path) -> int:
    """Makes `folder`, or checks that it is this user's. Returns its mode."""
    folder.mkdir(0o700, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid():
        raise PermissionError(f"{folder} belongs to another user")
    return stat.S_IMODE(status.st_mode)


def drafts(root: Path) -> Path:
    """The folder for builds under way, swept of abandoned ones."""
    folder = root / "drafts"
    folder.mkdir(0o700, exist_ok=True)
    for draft in folder.iterdir():
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                remove(draft)
    return folder


def remove(path: Path) -> None:
    """Removes whatever is there, if another process does not do so first."""
    with contextlib.suppress(OSError):
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


def account_for(entry: Path, most: int) -> None:
    """Counts a new entry. Past `most` bytes, evicts those that were used longest ago."""
    usage = entry.parent / "usage"
    try:
        size = _size(entry)
        if sum(map(int, usage.read_bytes().split())) + size <= most:
            _append(usage, size)
            return
    except (OSError, ValueError):
        pass
    # Removed first: an entry that appears during the scan is then counted twice, and not lost.
    remove(usage)
    try:
        _append(usage, _evict(entry.parent, most))
    except OSError:
        remove(usage)  # an empty one would say that the cache is empty
        raise


def _evict(root: Path, most: int) -> int:
    entries = []
    for entry in root.iterdir():
        with contextlib.suppress(OSError):
            if entry.name not in ("drafts", "usage"):
                entries.append((entry.stat().st_mtime_ns, _size(entry), entry))
    kept = 0
    room = most
    for _, size, entry in sorted(entries, reverse=True):
        if kept + size <= room:
            kept += size
            room = int(most * _KEPT_SHARE)
        else:
            remove(entry)
            # One that is too large for the whole cache does not take the others with it.
            room = room if size > most else 0
    return kept


def _size(entry: Path) -> int:
    return sum(file.stat().st_size for file in entry.iterdir())


def _append(usage: Path, size: int) -> None:
    with open(usage, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(f"{size}\n")
