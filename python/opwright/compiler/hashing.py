"""Hashes of source files, for the keys of what is built from them."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path


def files_in(folder: Path, without: Iterable[str] = ()) -> Iterator[tuple[str, bytes]]:
    """Each file's path within it, and its text. Libraries and the named folders are left out."""
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(set(folders) - {"__pycache__", *without})
        for file in (Path(parent, name) for name in sorted(names) if not name.endswith(".so")):
            yield str(file.relative_to(folder)), file.read_bytes()


def digest(facts: object, files: Iterable[tuple[object, bytes]]) -> str:
    """`facts` and the files' names count as they print."""
    total = hashlib.sha256(ascii(facts).encode())
    for name, text in files:
        total.update(f"{name!a} {len(text)} ".encode() + text)
    return total.hexdigest()[:40]
