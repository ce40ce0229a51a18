"""Which of the runtime's files an operator uses, found as a linker would, but from the text.

Nothing is compiled and every branch of an `#if` is followed, so each machine gets the same answer.
The runtime is formatted, so a definition starts in the first column. What is not recognised as the
definition of one name is taken to be used.
"""

import fnmatch
import functools
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

# In angle brackets, a name without a folder is the system's.
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?:"|<(?=\w+/))([^">]+)', re.M)
_NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)(.*)", re.M)
_MACRO = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)")
_NEXT_DEFINITION = re.compile(r"(?<=[;{})])\s*\n(?=[A-Za-z_])")
# A function, or a variable with a value. Its name may be in a macro, as in `F(ow_exp)`.
_NAMED = re.compile(r"(?:\w+[\s*]+)+(?:[A-Z_]+\((\w+)\)|([a-z]\w*))(?:\(|(?:\[[^]]*\])* =)")
_STATIC = ("static", "OW_INLINE", "OW_OUTLINE")
_NAME = re.compile(r"\b[A-Za-z_]\w*")
# The start of a name that a macro completes. It is written with a `*` here.
_STEM = re.compile(r"\b(\w+_)\s*##|\bOW_PASTE\((\w+_)\b")
# That of an engine's entry point, which the ISA completes, where it is defined.
_DEFINED_STEM = re.compile(r"\bow_\w+_\b(?!\s*##)")


@dataclass(frozen=True)
class _Definition:
    path: Path
    name: str | None  # None: it is used wherever its file is included
    mentions: frozenset[str]
    is_external: bool = False


def _plain(name: str) -> str:
    """Macros add a precision to a name, so it is matched without one."""
    return name.removesuffix("_f32").removesuffix("_f64")


def _names(text: str) -> frozenset[str]:
    stems = (f"{''.join(groups)}*" for groups in _STEM.findall(text))
    return frozenset([*map(_plain, _NAME.findall(text)), *stems])


@functools.cache
def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace").replace("\\\n", " ")


@functools.cache
def _code(path: Path) -> str:
    return _NOT_CODE.sub(" ", _text(path))


@functools.cache
def _definitions(path: Path) -> list[_Definition]:
    if path.suffix == ".cuh":  # C++ calls functions without naming them
        return [_Definition(path, None, _names(_code(path)))]
    found = []
    for directive, rest in _DIRECTIVE.findall(_code(path)):
        if directive == "define" and (macro := _MACRO.match(rest)):
            mentions = _names(macro[3]) - _names(macro[2] or "")
            found.append(_Definition(path, _plain(macro[1]), mentions))
    for text in _NEXT_DEFINITION.split(_DIRECTIVE.sub("", _code(path)).strip()):
        named = None if text.startswith(("typedef", "__attribute__")) else _NAMED.match(text)
        if text:
            name = named and _plain(named[1] or named[2])
            is_external = not text.startswith(_STATIC) and ("{" in text or "=" in text)
            found.append(_Definition(path, name, _names(text), is_external))
    return found


def _conditions(path: Path) -> Iterator[str]:
    for directive, rest in _DIRECTIVE.findall(_code(path)):
        # An include guard would make every header a used one.
        if directive in ("if", "elif", "ifdef", "ifndef") and not rest.rstrip().endswith("_H_"):
            yield from _names(rest)


class _Search:
    def __init__(self, own: Collection[Path], runtime: Collection[Path]) -> None:
        self._own, self._files = set(own), {*own, *runtime}
        self.included = functools.cache(self._included)
        self._scopes: dict[Path, dict[str, list[_Definition]]] = {}  # by translation unit
        self._pending: list[tuple[Path, str]] = []
        self._homes = defaultdict(list)  # the units that define an external name
        for unit in (path for path in runtime if path.suffix == ".c"):
            external = [each.name for each in _definitions(unit) if each.is_external]
            for name in {*external, *(f"{stem}*" for stem in _DEFINED_STEM.findall(_code(unit)))}:
                self._homes[name].append(unit)
        self.used: set[Path] = set()

    def _included(self, path: Path) -> list[Path]:
        found: list[Path] = []
        for name in _INCLUDE.findall(_text(path)):
            beside = Path(os.path.normpath(path.parent / name))
            elsewhere = (each for each in self._files if f"/{each}".endswith(f"/{name}"))
            found += [beside] if beside in self._files else elsewhere
        return found

    def _closure(self, unit: Path) -> list[Path]:
        files = [unit]
        for path in files:
            files += set(self.included(path)) - set(files)
        return files

    def _use(self, unit: Path, definition: _Definition) -> None:
        self.used.add(definition.path)
        self._pending += [(unit, name) for name in definition.mentions]

    def enter(self, unit: Path) -> None:
        if unit in self._scopes:
            return
        scope = self._scopes[unit] = defaultdict(list)
        for path in self._closure(unit):
            if path in self._own:
                self._use(unit, _Definition(path, None, _names(_code(path))))
                continue
            self._pending += [(unit, name) for name in _conditions(path)]
            for definition in _definitions(path):
                if definition.name:
                    scope[definition.name].append(definition)
                else:
                    self._use(unit, definition)

    def finish(self) -> set[Path]:
        seen = set()
        while self._pending:
            if (mention := self._pending.pop()) in seen:
                continue
            seen.add(mention)
            unit, name = mention
            scope = self._scopes[unit]
            for match in fnmatch.filter(scope, name) if name.endswith("*") else [name]:
                for definition in scope.get(match, ()):
                    self._use(unit, definition)
            for home in self._homes.get(name, ()):
                self.enter(home)
                self._pending.append((home, name))
        # A file that only includes others decides which of them are compiled.
        reached = {path for unit in self._scopes for path in self._closure(unit)}
        return {path for path in reached if self.used.intersection(self._closure(path))}


def used_files(
    units: Collection[Path], own: Collection[Path], runtime: Collection[Path]
) -> set[Path]:
    """Those of `own` that the `units` include, and those of `runtime` whose code all these use."""
    search = _Search([*units, *own], runtime)
    for unit in units:
        search.enter(unit)
    return search.finish()
