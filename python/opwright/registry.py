"""The operators that are installed."""

import functools
import importlib.util
import json
import sys
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from opwright.contract import Contract, load
from opwright.contract.backward import Wiring, wire
from opwright.contract.model import OWN_NAMESPACE, key_of

PACKAGE = Path(__file__).parent
LIBRARIES = PACKAGE / "_lib"


@dataclass(frozen=True)
class Entry:
    """An operator's folder: its contract, libraries, reference and peers."""

    name: str
    folder: Path
    namespace: str = OWN_NAMESPACE

    @functools.cached_property
    def contract(self) -> Contract:
        return replace(load(self.folder / "contract.json"), namespace=self.namespace)

    @property
    def key(self) -> str:
        return key_of(self.namespace, self.name)

    @functools.cached_property
    def binding(self) -> ModuleType:
        """Its Python functions."""
        return load_module(self.folder / "binding.py", _KEY=self.key)

    @property
    def function(self) -> Callable[..., Any]:
        """The one that changes no argument."""
        return getattr(self.binding, self.contract.functional_name)

    @property
    def timed_function(self) -> Callable[..., Any]:
        """The writing form if the schema is that, since the other may copy a large argument."""
        return (
            getattr(self.binding, str(self.contract.writing_name))
            if self.contract.written
            else self.function
        )

    @property
    def has_sources(self) -> bool:
        """A wheel may leave out the reference, the peers and the kernel's source."""
        return (self.folder / "reference.py").exists()

    @functools.cached_property
    def build_facts(self) -> dict[str, str]:
        """The hashes of the "cpu" and "cuda" kernels' sources, and the version of "nvcc"."""
        return dict(json.loads((self.folder / "build.json").read_bytes()))


# The operators of other wheels, by key. opwright.extension adds them as those wheels are imported.
FOREIGN: dict[str, Entry] = {}


def load_module(path: Path, **given: object) -> ModuleType:
    """Runs one of an operator's Python files, with `given` among its globals.

    Its folder is its package, for `from .shared`.
    """
    package = ModuleType(f"_opwright_{zlib.crc32(bytes(path.parent.absolute())):x}")
    package.__path__ = [str(path.parent.absolute())]
    sys.modules.setdefault(package.__name__, package)
    spec = importlib.util.spec_from_file_location(f"{package.__name__}.{path.stem}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    vars(module).update(given)
    spec.loader.exec_module(module)
    return module


@functools.cache
def entries() -> dict[str, Entry]:
    """The wheel's own operators, and those that Bazel puts on the import path; by name."""
    built: dict[str, Path] = {}
    for root in (Path(folder, "_opwright_ops") for folder in sys.path if folder):
        for contract in root.glob("*/contract.json"):
            if not (first := built.setdefault(contract.parent.name, contract)).samefile(contract):
                raise ImportError(
                    f"{first.parent} and {contract.parent} are two operators of one name. "
                    "Depend on one of them; only op_wheel gives an operator a namespace of its own."
                )
    found = built | {file.parent.name: file for file in PACKAGE.glob("_ops/*/contract.json")}
    return {name: Entry(name, found[name].parent) for name in sorted(found)}


def every_entry() -> dict[str, Entry]:
    """With those of the other wheels that have been imported; by key."""
    return entries() | FOREIGN


def find(key: str) -> Entry:
    """An operator of any wheel."""
    return FOREIGN.get(key) or entries()[key]


def publish(operators: Iterable[Entry], module: dict[str, Any]) -> list[str]:
    """Puts the operators' Python functions among a module's globals, and returns their names."""
    names = []
    for entry in operators:
        for name in entry.binding.__all__:
            module[name] = getattr(entry.binding, name)
            module[name].__module__ = module["__name__"]
            names.append(name)
    return names


def wiring_of(contract: Contract) -> Wiring | None:
    if not contract.backward:
        return None
    return wire(contract, find(key_of(contract.namespace, contract.backward)).contract)


def select(names: list[str] | None) -> list[Entry]:
    """The named operators with their backward ones, or all.

    Raises ValueError for an unknown name.
    """
    known = every_entry()
    for name in names or []:
        if name not in known:
            raise ValueError(f"there is no operator {name!r}; installed: {', '.join(known)}")
    named = [known[name] for name in names or []]
    backward = (key_of(entry.namespace, entry.contract.backward or "") for entry in named)
    wanted = {*names, *backward} if names else known.keys()
    return [entry for name, entry in known.items() if name in wanted]
