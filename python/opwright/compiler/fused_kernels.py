"""Makes an elementwise operator's kernel an operation of expressions, which then fuses.

Its source is compiled into the program, for float32. What needs more is called instead.
"""

import functools
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from opwright.compiler import build, c_names
from opwright.compiler import expr as ex
from opwright.compiler.emit import text
from opwright.compiler.emit.templates import render
from opwright.compiler.ir import Buffer, Shape
from opwright.compiler.operations import OPERATIONS, Operation
from opwright.contract import Contract
from opwright.contract.schema import Param
from opwright.registry import find

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](.*?)[">].*', re.MULTILINE)
# Beside libc's, the headers that a program is sure to have, and to link.
_HEADERS = re.compile(r"opwright/(kernel|math|simd)\.h|(math|float|limits|string|std\w+)\.h")
_SEES_STORAGE = re.compile(r"\b(ow_t|OW_DTYPE|OW_STORED)\b")
_COST = 20  # as that of a transcendental function


def _with_own_headers(file: Path, seen: set[Path]) -> str:
    def replace(line: re.Match[str]) -> str:
        header = file.with_name(PurePosixPath(line[1]).name)
        is_own = not line[1].startswith("opwright/") and header.is_file()
        return _with_own_headers(header, seen) if is_own else line[0]

    is_new = file not in seen
    seen.add(file)
    code = file.read_text(encoding="utf-8-sig", errors="replace") if is_new else ""
    return _INCLUDE.sub(replace, code).replace("#pragma once", "")


def _stem(contract: Contract) -> str:
    return f"ow_fused_{contract.c_name}_"


@functools.cache
def _source(key: str) -> str | None:
    """With names of its own, and a function for each result."""
    entry = find(key)
    contract, folder = entry.contract, entry.folder / "source"
    file = folder / PurePosixPath(contract.file("kernel.c")).name
    if not file.is_file() or (folder / "deps").exists():
        return None
    code = "\n".join([*contract.enumerations, _with_own_headers(file, set())])
    names, stem = c_names.declared(code), _stem(contract)
    if not names or "kernel" not in names:
        return None
    if not all(map(_HEADERS.fullmatch, _INCLUDE.findall(code))):
        return None
    code = c_names.renamed(code, lambda name: stem + name if name in names else name)
    return render("fused", op=contract, source=code, stem=stem, kernel=f"{stem}kernel")


def _literal(param: Param, value: Any) -> str | None:
    if param.optional or not isinstance(value, int | float | str):
        return None
    if param.choices:
        return str(param.choices.index(value))
    dtype = {"int": "int64", "bool": "bool", "float": "float64"}.get(param.type)
    return dtype and text.number(value, dtype)  # type: ignore[arg-type]


def apply(contract: Contract, values: Mapping[str, Any], shape: Shape) -> list[Buffer] | None:
    """The results, or None if the operator has to be called."""
    if contract.kind != "elementwise" or contract.seed:
        return None
    inputs = [values[param.name] for param in contract.inputs]
    literals = {param: _literal(param, values[param.name]) for param in contract.attributes}
    dtype = values[contract.leading.name].dtype
    if ex.computed_in(dtype) != "float32" or None in (*inputs, *literals.values()):
        return None
    source = _source(contract.key)
    if not source or (dtype != "float32" and _SEES_STORAGE.search(source)):
        return None

    def result(k: int) -> Buffer:
        def call(operand: str) -> str:
            words = {p: operand % n for n, p in enumerate(contract.inputs)} | literals
            return f"{_stem(contract)}{k}({', '.join(str(words[p]) for p in contract.params)})"

        name, scalar = call("{%d}"), call("ow_splat_f32({%d})") + "[0]"
        OPERATIONS[name] = Operation(scalar, vector=name, cost=_COST, source=source)
        return build.compute(
            shape, dtype, lambda i: ex.apply(name, *(build.broadcast(x, i) for x in inputs))
        )

    return [result(k) for k in range(len(contract.results))]
