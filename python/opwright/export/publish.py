"""Writes an export aside, and then moves it into its folder: all of it, or none."""

import contextlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from opwright.export.errors import ExportError
from opwright.loading.folder import FORMAT, MANIFEST, listed_files

_LOCK = ".opwright-export.lock"
_STAGING, _FRESH, _EARLIER = ".opwright-export-", "fresh", "earlier"
_STAGED = re.compile(re.escape(_STAGING) + r"\w+")


def check_place(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise ExportError(f"{nearest} is not a folder. Choose another place.")


def _earlier_files(folder: Path) -> list[str]:
    """Those of the export that is there, if one is."""
    with contextlib.suppress(OSError, ValueError):
        return [*listed_files(folder), MANIFEST]
    return []


def _replace(folder: Path, fresh: Path, files: list[str], aside: Path) -> None:
    """File by file, so that the user's own files stay, and a shell in the folder stays there."""
    old = [name for name in _earlier_files(folder) if (folder / name).is_file()]
    if taken := [name for name in files if name not in old and os.path.lexists(folder / name)]:
        raise ExportError(
            f"exporting to {folder} would replace files that no export wrote: "
            f"{', '.join(taken[:5])}{' and more' * (len(taken) > 5)}. Choose another folder."
        )
    # The manifest goes last and comes first, so that even a killed export can be repeated.
    moves = [(folder / name, aside / name) for name in old]
    moves += [(fresh / name, folder / name) for name in files]
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
    finally:
        parents = {parent for name in (*old, *files) for parent in Path(name).parents[:-1]}
        for parent in sorted(parents, reverse=True):
            with contextlib.suppress(OSError):  # unless it is empty
                (folder / parent).rmdir()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and waits for its other writers. A killed one's lock ends with it."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK):
            try:
                yield
            finally:
                # While it is held: filelock starts again if the file that it locked has no name.
                (folder / _LOCK).unlink(missing_ok=True)
    except BaseException:
        for path in missing:
            with contextlib.suppress(OSError):  # unless it is empty
                path.rmdir()
        raise


def _clear_abandoned(folder: Path) -> None:
    """Under the lock, a staging folder can only be a killed writer's."""
    for path in folder.iterdir():
        if _STAGED.fullmatch(path.name) and path.is_dir() and not path.is_symlink():
            with contextlib.suppress(OSError):  # another user's
                if {child.name for child in path.iterdir()} <= {_FRESH, _EARLIER}:
                    shutil.rmtree(path)


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to fill. It is on the same file system, so that moves are renames."""
    with _locked(folder):
        _clear_abandoned(folder)
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as temporary:
            fresh = Path(temporary, _FRESH)
            fresh.mkdir()
            yield fresh
            files = sorted(p.relative_to(fresh).as_posix() for p in fresh.rglob("*") if p.is_file())
            manifest = json.dumps({**FORMAT, "files": files}, indent=1)
            (fresh / MANIFEST).write_text(manifest + "\n")
            _replace(folder, fresh, [MANIFEST, *files], Path(temporary, _EARLIER))
