"""Writes an export aside, and then moves it into its folder: all of it, or none."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from opwright.export.errors import ExportError

_MANIFEST = "export.json"
_STAGING = ".opwright-export-"
_FORMAT = {"format": "opwright-export", "format_version": 1}


def earlier_files(folder: Path) -> list[str]:
    """Those of the export that is there. Refuses a folder that holds something else."""
    if not folder.exists():
        return []
    if folder.is_dir() and all(path.name.startswith(_STAGING) for path in folder.iterdir()):
        return []
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        paths = [PurePosixPath(name) for name in manifest["files"]]
        is_inside = all(not path.is_absolute() and ".." not in path.parts for path in paths)
        if is_inside and all(manifest[key] == value for key, value in _FORMAT.items()):
            return [*map(str, paths), _MANIFEST]
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise ExportError(
        f"{folder} exists, and is neither an empty folder nor an earlier export. Choose another."
    )


def _replace(folder: Path, fresh: Path, files: list[str], aside: Path) -> None:
    """File by file, so that the user's own files stay, and a shell in the folder stays there."""
    old = [name for name in earlier_files(folder) if (folder / name).is_file()]
    for name in files:
        if name not in old and os.path.lexists(folder / name):
            raise ExportError(f"{folder / name} is not from the earlier export. Move it away.")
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
def staged(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to fill. It is on the same file system, so that moves are renames."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=nearest) as temporary:
        fresh = Path(temporary, "fresh")
        fresh.mkdir()
        yield fresh
        files = sorted(p.relative_to(fresh).as_posix() for p in fresh.rglob("*") if p.is_file())
        (fresh / _MANIFEST).write_text(json.dumps({**_FORMAT, "files": files}, indent=1) + "\n")
        if nearest == folder:
            _replace(folder, fresh, [_MANIFEST, *files], Path(temporary, "earlier"))
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            fresh.rename(folder)
