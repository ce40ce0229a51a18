"""Chooses the runtime's and the operators' files that a program needs, as a linker would."""

import functools
import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from opwright.compiler.toolchain import HEADERS
from opwright.contract.isas import ISAS
from opwright.export.errors import ExportError
from opwright.registry import PACKAGE, entries

CONFIG = "src/config.h"
_ROOTS = ("runtime/include", "runtime/image/include", ".")
_INCLUDE = re.compile(r'^#include (?:"(.+?)"|<(dlpack/.+?)>)', re.MULTILINE)
# These read the project's own layout, in which only a declaration or a definition starts a line.
_PROTOTYPE = re.compile(r"^[A-Za-z][^{};#=]*\);", re.MULTILINE)
_DEFINITION = re.compile(
    r"^(?!static|typedef|extern|OW_INLINE|OW_KERNEL)[A-Za-z][\w *]*?\b(ow_\w+)(?:\(| =)",
    re.MULTILINE,
)
# A kernel's name ends with its ISA. Here it is known by the rest.
_KERNEL = re.compile(r"(?:OW_PASTE\(|#define ENTRY_POINT )(ow_\w+_)(?:, OW_ISA|$)", re.MULTILINE)
_IGNORED = re.compile(r'"(?:\\.|[^"\\\n])*"|//.*|^#define DECLARE.*', re.MULTILINE)


def _tree(root: Path, place: str) -> dict[str, Path]:
    walk = os.walk(root, followlinks=True)
    files = (Path(folder, name) for folder, _, names in walk for name in names)
    return {f"{place}/{file.relative_to(root).as_posix()}": file for file in files}


def _with_dtypes(text: str, dtypes: Collection[str]) -> str:
    """Takes the others out of a table of kernels."""

    def entry(match: re.Match[str]) -> str:
        return match[0] if match[1] in dtypes else ""

    return re.sub(r"\[ow_\w+\] = &?ow_\w*_(\w+)_##isa,? ?", entry, text)


class Sources:
    def __init__(
        self, generated: Mapping[str, str], operators: Mapping[str, Collection[str]], doubles: bool
    ) -> None:
        """`operators` has the dtypes of each. `doubles` tells whether a product is of float64."""
        self._texts = {CONFIG: "", **generated}
        self._files = _tree(HEADERS, _ROOTS[0]) | _tree(PACKAGE / "_runtime", "runtime")
        for name, dtypes in operators.items():
            self._add_operator(name, dtypes)
            doubles |= any("ow_gemm(" in self._text(p) for p in self._files if f"s/{name}/" in p)
        if not doubles:
            gemm = "runtime/gemm/gemm.c"
            self._texts[gemm] = _with_dtypes(self._text(gemm), ["float32"])
        self._uses = functools.cache(self._find_uses)
        units = [path for path in {*self._files, *self._texts} if self._is_unit(path)]
        # What the standalone runtime defines replaces the ordinary one's.
        units.sort(key=lambda path: ("/standalone/" in path, path))
        self._homes = {symbol: path for path in units for symbol in self._defined(path)}
        self.units = self._linked([path for path in generated if path.endswith(".c")])

    def _add_operator(self, name: str, dtypes: Collection[str]) -> None:
        self._files |= _tree(entries()[name].folder / "source", f"operators/{name}")
        path = f"operators/{name}/{name}.op.c"
        if path not in self._files:
            raise ExportError(f"the operator {name} was built without its sources. Build it again.")
        # A program calls it through its description, and not through the entry points that follow.
        text = self._text(path).partition(f"\now_status opwright_{name}_infer(")[0]
        self._texts[path] = _with_dtypes(text.replace(f'#include "{name}.h"\n', ""), dtypes)

    @staticmethod
    def _is_unit(path: str) -> bool:
        return path.endswith(".c") and not (
            path.startswith("operators/") and path.endswith("kernel.c")
        )

    def _text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._files[path].read_text(encoding="utf-8")
        return self._texts[path]

    def _resolved(self, path: str, include: re.Match[str]) -> str | None:
        name, folder = include[1] or include[2], posixpath.dirname(path)
        places = [posixpath.normpath(f"{root}/{name}") for root in (folder, *_ROOTS)]
        # An operator's files may name each other by their path in its workspace.
        places.append(f"{folder}/{posixpath.basename(name)}")
        return next((p for p in places if p in self._files or p in self._texts), None)

    def _closure(self, path: str) -> list[str]:
        found = [path]
        for file in found:
            included = (
                self._resolved(file, match) for match in _INCLUDE.finditer(self._text(file))
            )
            found += [other for other in dict.fromkeys(included) if other and other not in found]
        return found

    def _defined(self, path: str) -> list[str]:
        return _DEFINITION.findall(self._text(path)) + _KERNEL.findall(self._text(path))

    def _find_uses(self, path: str) -> set[str]:
        code = _PROTOTYPE.sub("", _IGNORED.sub("", self._text(path)))
        uses = set(re.findall(r"\bow_\w+", code))
        # Every program includes this helper, and only some call it.
        if path.endswith("/opwright/program.h"):
            return uses - {"ow_invoke"}
        return uses | {"ow_invoke"} if "ow_call_operator" in uses else uses

    def _linked(self, units: list[str]) -> list[str]:
        for unit in units:
            used = set().union(*map(self._uses, self._closure(unit)))
            units += sorted({self._homes[s] for s in used if s in self._homes} - set(units))
        return units

    @property
    def symbols(self) -> list[str]:
        """All that the linker sees."""
        defined = {symbol for unit in self.units for symbol in self._defined(unit)}
        ends = {symbol: ISAS if symbol.endswith("_") else [""] for symbol in defined}
        return sorted(symbol + end for symbol in defined for end in ends[symbol])

    def is_kernel(self, unit: str) -> bool:
        """Whether it is written for each ISA, and not only for the baseline."""
        return bool(_KERNEL.search(self._text(unit))) or unit.startswith("src/kernels")

    def files(self) -> Iterator[tuple[str, str]]:
        """Their includes are relative, so that two models' headers are never confused."""
        used = {file for unit in self.units for file in self._closure(unit)}
        extra = ["runtime/standalone/target.h", "runtime/include/dlpack/LICENSE"]
        for path in sorted(used.union(file for file in extra if file in self._files)):

            def include(target: str, folder: str = posixpath.dirname(path) or ".") -> str:
                return f'#include "{posixpath.relpath(target, folder)}"'

            def relocated(match: re.Match[str], path: str = path) -> str:
                return include(target) if (target := self._resolved(path, match)) else match[0]

            text = _INCLUDE.sub(relocated, self._text(path))
            if path in self.units:
                text = (
                    "#define OW_IS_KERNEL\n" * self.is_kernel(path) + f"{include(CONFIG)}\n\n{text}"
                )
            yield path, text
