"""The C files of the runtime and of the operators, and the symbols that each defines and needs.

The build lists those: see python/packaging/sources.bzl.
"""

import os
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from opwright.compiler import c_names
from opwright.contract.isas import ISAS
from opwright.export.errors import ExportError
from opwright.registry import Entry

_DEPS = "deps/"
_NOT_C = (".cc", ".cpp", ".cxx", ".s", ".S", ".o", ".a", ".so")


@dataclass(frozen=True)
class Unit:
    """A C file that is compiled. A kernel's symbols end with its ISA, which is `*` here."""

    path: str  # in the export
    defines: frozenset[str]
    needs: frozenset[str]

    @property
    def is_kernel(self) -> bool:
        return any(symbol.endswith("*") for symbol in self.defines)


def _without_isa(symbol: str) -> str:
    start, _, end = symbol.rpartition("_")
    is_named_by_author = symbol.startswith(("ow_op_", "opwright_"))
    return f"{start}_*" if end in ISAS and not is_named_by_author else symbol


def files_in(root: Path) -> dict[str, Path]:
    walk = os.walk(root, followlinks=True)
    files = (f"{folder}/{name}" for folder, _, names in walk for name in names)
    return {file.removeprefix(f"{root}/"): Path(file) for file in files}


def units_in(
    root: Path, place: Callable[[str], str], rename: Callable[[str], str] = str
) -> list[Unit]:
    found: dict[str, tuple[set[str], set[str]]] = {}
    for paragraph in (root / "symbols.txt").read_text(encoding="utf-8").strip().split("\n\n"):
        path, *lines = paragraph.splitlines()
        defines, needs = found.setdefault(place(path), (set(), set()))
        for symbol, kind, *_ in map(str.split, lines):
            (needs if kind in "Uvw" else defines).add(_without_isa(rename(symbol)))
    return [Unit(path, *map(frozenset, symbols)) for path, symbols in found.items()]


class OperatorFiles:
    """An operator's files, under paths and symbols that no other wheel's have."""

    def __init__(self, entry: Entry) -> None:
        self._contract, root = entry.contract, entry.folder / "source"
        if not root.exists():
            raise ExportError(f"{entry.key} has no source. Build its wheel with sources = True.")
        self._files = files_in(root)
        if other := next((path for path in self._files if path.endswith(_NOT_C)), None):
            raise ExportError(f"{entry.key} needs {other.removeprefix(_DEPS)}; supported: C")
        of_deps = (unit for unit in units_in(root, str) if unit.path.startswith(_DEPS))
        self._of_deps = {symbol for unit in of_deps for symbol in unit.defines}
        self.units = units_in(root, self._place, self._rename)

    def _place(self, path: str) -> str:
        if path.startswith(_DEPS):  # the operators of one wheel share them
            return f"operators/_deps/{self._contract.namespace}/{path.removeprefix(_DEPS)}"
        return f"operators/{self._contract.c_name}/{posixpath.basename(path)}"

    def _rename(self, symbol: str) -> str:
        contract = self._contract
        if symbol in self._of_deps:
            return f"ow_dep_{contract.namespace}_{symbol}"
        own = rf"^(ow_op_|ow_kernel_){contract.name}(?=$|_({'|'.join(contract.dtypes)})_)"
        return re.sub(own, rf"\g<1>{contract.c_name}", symbol)

    def texts(self) -> dict[str, str]:
        """By their paths in the export."""
        return {
            self._place(path): c_names.renamed(file.read_text(encoding="utf-8"), self._rename)
            for path, file in self._files.items()
            if path != "symbols.txt" and file.suffix not in (".cu", ".cuh")
        }

    def include_paths(self) -> dict[str, str]:
        """What its files may write in an #include, each with the path in the export."""
        package = posixpath.dirname(self._contract.build_file)
        found: dict[str, str] = {}
        for path in self._files:
            if path.startswith(_DEPS):  # a library's `includes` may be any of the folders
                parts = path.split("/")
                found |= {"/".join(parts[k:]): self._place(path) for k in range(1, len(parts))}
        for path in self._files:
            if not path.startswith(_DEPS):
                name = posixpath.basename(path)
                found |= dict.fromkeys((name, f"{package}/{name}"), self._place(path))
        return found
