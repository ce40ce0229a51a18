"""Chooses the runtime's and the operators' files that a program needs, as a linker would.

The build lists what each C file defines and needs: see python/packaging/sources.bzl.
"""

import functools
import os
import posixpath
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from opwright.compiler.ir import Call, Step
from opwright.compiler.toolchain import HEADERS
from opwright.contract.isas import ISAS
from opwright.registry import PACKAGE, entries

_PUBLIC = "runtime/include/"
# The others include these layers' headers, whether or not they call any of their functions.
_LOWEST_LAYERS = ("base", "simd", "gemm")
_FUNCTIONS = {
    "calls/copy": "ow_copy",
    "calls/gemm": "ow_gemm_batch",
    "calls/grouped_gemm": "ow_gemm",
    "calls/linear": "ow_linear",
    "calls/pack_linear": "ow_linear_pack",
    "calls/conv": "ow_conv",
    "calls/pack_conv": "ow_conv_pack",
}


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


def _for_each_isa(symbol: str) -> list[str]:
    return [symbol[:-1] + isa for isa in ISAS] if symbol.endswith("*") else [symbol]


def _files(root: Path) -> dict[str, Path]:
    walk = os.walk(root, followlinks=True)
    files = (f"{folder}/{name}" for folder, _, names in walk for name in names)
    return {file.removeprefix(f"{root}/"): Path(file) for file in files}


def _units(root: Path, place: Callable[[str], str]) -> list[Unit]:
    found: dict[str, tuple[set[str], set[str]]] = {}
    for paragraph in (root / "symbols.txt").read_text(encoding="utf-8").strip().split("\n\n"):
        path, *lines = paragraph.splitlines()
        defines, needs = found.setdefault(place(path), (set(), set()))
        for symbol, kind, *_ in map(str.split, lines):
            (needs if kind in "Uvw" else defines).add(_without_isa(symbol))
    return [Unit(path, *map(frozenset, symbols)) for path, symbols in found.items()]


def _in_runtime(path: str) -> str:
    _, is_public, name = path.partition("/include/")
    return _PUBLIC + name if is_public else f"runtime/{path}"


def _in_operator(name: str, path: str) -> str:
    return f"operators/{name}/{posixpath.basename(path)}"


class Sources:
    def __init__(self, steps: Iterable[Step]) -> None:
        self.calls = [step for step in steps if isinstance(step, Call)]
        runtime = _units(PACKAGE / "_runtime", _in_runtime)
        standalone = [unit for unit in runtime if unit.path.startswith("runtime/standalone/")]
        # What the standalone runtime defines replaces the ordinary one's.
        self._homes = {symbol: unit for unit in runtime + standalone for symbol in unit.defines}
        self._operators: dict[str, list[Unit]] = {}
        self._stand_ins: dict[str, str] = {}
        self.units = self._linked(symbol for unit in standalone for symbol in unit.defines)
        for call in self.calls:
            self._add(call)

    def _linked(self, symbols: Iterable[str], left_out: Container[str] = ()) -> set[Unit]:
        units = [self._homes[symbol] for symbol in symbols]
        for unit in units:
            needs = (symbol for symbol in unit.needs if unit.is_kernel or symbol not in left_out)
            units += {self._homes[symbol] for symbol in needs if symbol in self._homes} - {*units}
        return set(units)

    def _add(self, call: Call) -> None:
        """A table of kernels names those of all dtypes. The call's own stands in for the others."""
        if contract := call.attributes.get("contract"):
            name, dtype = contract.name, call.inputs[contract.leading.name].dtype
            self._units_of(name)
            roots, kernel = [f"ow_op_{name}", "ow_invoke"], f"ow_kernel_{name}_{{}}_*".format
            unused = {kernel(other): kernel(dtype) for other in contract.dtypes if other != dtype}
        else:
            roots = [_FUNCTIONS[call.template]] if call.template.startswith("calls/") else []
            wide = [s for s in self._homes if s.endswith("_float64_*") and "ow_kernel_" not in s]
            is_wide = any(x.dtype == "float64" for x in call.writes)
            unused = {} if is_wide else {s: s.replace("_float64_", "_float32_") for s in wide}
        self._stand_ins |= unused
        # OW_STANDALONE leaves out the operators' entry points, which alone take lists.
        self.units |= self._linked(roots, {*unused, "ow_invoke_list"})

    def _units_of(self, name: str) -> list[Unit]:
        """Of an operator, whose symbols are known from then on."""
        if name not in self._operators:
            root = entries()[name].folder / "source"
            units = _units(root, functools.partial(_in_operator, name))
            self._homes |= {symbol: unit for unit in units for symbol in unit.defines}
            self._operators[name] = units
        return self._operators[name]

    def takes_scratch(self, operator: str) -> bool:
        """Whether its kernels, or anything that they call, can ask for scratch memory."""
        kernels = [unit for unit in self._units_of(operator) if unit.is_kernel]
        linked = self._linked(symbol for unit in kernels for symbol in unit.defines)
        return any("ow_scratch_bytes" in unit.needs for unit in linked)

    @property
    def symbols(self) -> dict[str, str]:
        """All that the linker sees of the units, each with the symbol that it stands for."""
        found = {symbol: symbol for unit in self.units for symbol in unit.defines}
        found = {old: new for old, new in self._stand_ins.items() if new in found} | found
        pairs = (map(_for_each_isa, pair) for pair in sorted(found.items()))
        return {old: new for pair in pairs for old, new in zip(*pair, strict=True)}

    def texts(self) -> dict[str, str]:
        """The units, and the headers of their layers and operators, by their paths."""
        units = {unit.path for unit in self.units}
        layers = {*_LOWEST_LAYERS, *(path.split("/")[1] for path in units)}
        files = {_PUBLIC + path: file for path, file in _files(HEADERS).items()}
        for path, file in _files(PACKAGE / "_runtime").items():
            if _in_runtime(path) in units or (path.split("/")[0] in layers and file.suffix == ".h"):
                files[_in_runtime(path)] = file
        for name, own in self._operators.items():
            unused = {unit.path for unit in own} - units
            for path, file in _files(entries()[name].folder / "source").items():
                if file.suffix in (".c", ".h") and _in_operator(name, path) not in unused:
                    files[_in_operator(name, path)] = file
        return {path: file.read_text(encoding="utf-8") for path, file in files.items()}


def with_relative_includes(texts: Mapping[str, str]) -> dict[str, str]:
    """So an export needs no include path, and never meets the headers of another."""
    places = {path.removeprefix(_PUBLIC): path for path in texts}
    for path in texts:
        # An operator's files may name each other by their paths in its workspace.
        if path.startswith("operators/"):
            _, name, file = path.split("/")
            places[f"{posixpath.dirname(entries()[name].contract.build_file)}/{file}"] = path

    def moved(path: str, text: str) -> str:
        first, *includes = text.split("#include ")
        for k, rest in enumerate(includes):
            name = rest.split(maxsplit=1)[0]
            if place := places.get(name[1:-1]):
                relative = posixpath.relpath(f"/{place}", f"/{posixpath.dirname(path)}")
                includes[k] = rest.replace(name, f'"{relative}"', 1)
        return "#include ".join([first, *includes])

    return {path: moved(path, text) for path, text in texts.items()}
