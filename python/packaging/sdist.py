"""Writes the source distribution."""

import fnmatch
import gzip
import io
import os
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

# A wheel cannot hold a time before 1980, so some tools refuse older sources.
_TIME = 315619200


def _walk(root: Path) -> Iterator[Path]:
    """What .gitignore's plain patterns leave, outside virtual environments."""
    patterns = [line.rstrip("/") for line in (root / ".gitignore").read_text().split()]

    def is_source(path: Path) -> bool:
        names = [path.name, f"/{path.relative_to(root)}"]
        ignored = any(fnmatch.filter(names, pattern) for pattern in [*patterns, ".git"])
        return not ignored and not (path / "pyvenv.cfg").exists()

    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if is_source(Path(folder, name))]
        yield from filter(is_source, (Path(folder, name) for name in files))


def _sources(root: Path) -> list[Path]:
    """In a checkout, only what git tracks: whatever else lies there may be private."""
    if not (root / ".git").exists():
        return list(_walk(root))
    if not shutil.which("git"):
        raise SystemExit("opwright: git is missing. Install it, to list this checkout's sources.")
    listing = subprocess.run(
        ["git", "ls-files", "-z"], cwd=root, stdout=subprocess.PIPE, check=True
    )
    paths = (root / os.fsdecode(name) for name in listing.stdout.split(b"\0"))
    return [path for path in paths if path.is_file()]


def write(root: Path, metadata: str, output: Path) -> None:
    """The archive depends only on the files' names, contents and executable bits."""
    files = {
        str(path.relative_to(root)): (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in _sources(root)
    }
    files["PKG-INFO"] = (metadata.encode(), False)
    with (
        gzip.GzipFile(output, "wb", mtime=_TIME) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for name, (data, executable) in sorted(files.items()):
            entry = tarfile.TarInfo(f"{output.name.removesuffix('.tar.gz')}/{name}")
            entry.size, entry.mtime, entry.mode = len(data), _TIME, 0o755 if executable else 0o644
            archive.addfile(entry, io.BytesIO(data))
