"""How an operator's Python files, and the code that runs its tests, have become weaker.

Code cannot be shown to mean the same, so all that decides what is right must read the same,
comments and annotations aside. Samples are data: they are drawn, and may only be added to.
"""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from opwright.registry import load_module

# What the harness looks for in reference.py and peers.py. It may be imported from shared.py.
_PEERS = ("torch_eager", "torch_saved", "opencv", "pillow")
_HOOKS = ("reference", "magnitude", "must_equal", "arguments")
_DATA = ("samples", "LONGEST")
_ALWAYS = ""  # stands for the statements that define no name
_SHARED = "shared.py"


def _stripped(path: Path) -> list[ast.stmt]:
    module = ast.parse(path.read_bytes() if path.exists() else "", str(path))
    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return module.body


def code_of(path: Path) -> list[str]:
    """A file in Python or C, without its comments and its spacing."""
    if path.suffix == ".py":
        return [line for node in _stripped(path) for line in ast.unparse(node).splitlines()]
    return re.findall(r"\w+|\S", re.sub(r"//.*|/\*[\s\S]*?\*/", "", path.read_text("utf-8")))


def is_only_added_to(before: Path, after: Path) -> bool:
    remaining = iter(code_of(after) if after.exists() else ())
    return all(piece in remaining for piece in code_of(before))


class _Module:
    """A file's statements, by the name that each defines."""

    def __init__(self, path: Path) -> None:
        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        self.imported: set[str] = set()
        for node in _stripped(path):
            match node:
                case (
                    ast.FunctionDef(name=name)
                    | ast.ClassDef(name=name)
                    | ast.Assign(targets=[ast.Name(id=name)])
                    | ast.AnnAssign(target=ast.Name(id=name))
                ):
                    self.statements[name].append(node)
                case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                    for alias in aliases:
                        name = (alias.asname or alias.name).partition(".")[0].strip("*")
                        alone = copy.copy(node)
                        alone.names = [alias]
                        self.statements[name].append(alone)
                        self.imported.add(name)
                case _:
                    self.statements[_ALWAYS].append(node)


class _Code:
    """One of an operator's files, with what it takes from shared.py."""

    def __init__(self, path: Path) -> None:
        self.file = path.name
        self._modules = {each.name: _Module(each) for each in (path, path.with_name(_SHARED))}
        own = self._modules[self.file]
        self.names = own.statements.keys() - own.imported

    def _needs(self, file: str, node: ast.stmt) -> Iterator[tuple[str, str]]:
        yield from ((file, each.id) for each in ast.walk(node) if isinstance(each, ast.Name))
        if isinstance(node, ast.ImportFrom) and node.level:
            is_whole = not node.module or node.names[0].name == "*"
            wanted = self._modules[_SHARED].statements if is_whole else [node.names[0].name]
            yield from ((_SHARED, name) for name in [_ALWAYS, *wanted])

    def reach(self, names: Iterable[str]) -> dict[tuple[str, str], list[str]]:
        """The text of those names and of all that they use, by file and name."""
        found: dict[tuple[str, str], list[str]] = {}
        pending = [(self.file, name) for name in names]
        for file, name in pending:
            if (file, name) not in found and (nodes := self._modules[file].statements.get(name)):
                found[file, name] = list(map(ast.unparse, nodes))
                pending += [need for node in nodes for need in self._needs(file, node)]
        return found

    def besides(self, names: Iterable[str]) -> set[str]:
        """The names that those do not use."""
        return self.names - {name for file, name in self.reach(names) if file == self.file}


def _changes(before: _Code, after: _Code, names: Iterable[str]) -> Iterator[str]:
    old, new = (code.reach([_ALWAYS, *names]) for code in (before, after))
    for file, name in sorted(old.keys() | new.keys()):
        key, what = (file, name), f"`{name}`" if name else "a statement outside any function"
        if old.get(key) != new.get(key):
            how = "is new" if key not in old else "has changed" if key in new else "is gone"
            yield f"{what} in {file} {how}"


def _frozen(value: object) -> object:
    """Equal for equal samples."""
    if isinstance(value, Mapping):
        return tuple(sorted((key, _frozen(item)) for key, item in value.items()))
    if isinstance(value, list | tuple):
        return type(value), *map(_frozen, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.strides, value.tobytes()
    return repr(value)


def _data(before: Path, after: Path) -> Iterator[str]:
    try:
        modules = [load_module(path) for path in (before, after)]
        old, new = ([*map(_frozen, getattr(m, "samples", tuple)())] for m in modules)
    except Exception as error:
        yield f"the samples of {after.name} cannot be drawn: {type(error).__name__}: {error}"
        return
    kept = set(new)
    if lost := [number for number, sample in enumerate(old) if sample not in kept]:
        yield (
            f"{len(lost)} of the base's {len(old)} samples in {after.name} are gone or changed, "
            f"the first being sample/{lost[0]}"
        )
    was, now = (getattr(module, "LONGEST", "the default") for module in modules)
    if was != now and (isinstance(was, str) or isinstance(now, str) or now < was):
        yield f"`LONGEST` in {after.name} was {was}, and is {now}"


def in_reference(before: Path, after: Path) -> list[str]:
    """Without `magnitude`, the tolerance is only tighter."""
    old, new = _Code(before), _Code(after)
    names = {*_HOOKS, *old.besides(_DATA), *new.besides(_DATA)}
    if not new.reach(["magnitude"]):
        names -= {"magnitude"}
    found = list(_changes(old, new, names))
    return found + (list(_data(before, after)) if old.reach(_DATA) != new.reach(_DATA) else [])


def in_peers(before: Path, after: Path) -> list[str]:
    """They give a second opinion, and the benchmark's data. A further peer is welcome."""
    old = _Code(before)
    peers = [name for name in _PEERS if old.reach([name])]
    return list(_changes(old, _Code(after), {"bench_data", *peers, *old.names}))
