"""Loads the operators of a wheel that op_wheel built. That wheel's `ops` module calls `load`."""

import json
from pathlib import Path
from typing import Any

import opwright
from opwright import _import_hook, registry
from opwright.contract.model import key_of

MANIFEST = "_ops/manifest.json"
_FORMAT_VERSION = 1  # of the manifest, the folders beside it, and what their binding.py calls
ABI_VERSION = 2  # as in opwright/op.h
_packages: dict[str, str] = {}  # by the namespace that each has taken


def _runtime() -> dict[str, Any]:
    """What a wheel must have been built for. Releases that differ in their last number agree."""
    series = ".".join(opwright.__version__.split(".")[:2])
    return {"format_version": _FORMAT_VERSION, "release": series, "abi": ABI_VERSION}


def manifest(namespace: str, operators: list[str]) -> dict[str, Any]:
    return _runtime() | {"namespace": namespace, "operators": sorted(operators)}


def _describe(facts: dict[str, Any]) -> str:
    return (
        f"opwright {facts.get('release')} (runtime ABI {facts.get('abi')}, wheel format "
        f"{facts.get('format_version')})"
    )


def _read(package: str, folder: Path) -> list[registry.Entry]:
    try:
        facts = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ImportError(f"{package} is damaged: {error}. Reinstall it.") from None
    if any(facts.get(key) != value for key, value in _runtime().items()):
        raise ImportError(
            f"{package} was built for {_describe(facts)}, and this is {_describe(_runtime())}. "
            "Rebuild it against this opwright, or install the one that it was built for."
        )
    namespace = facts["namespace"]
    if (owner := _packages.setdefault(namespace, package)) != package:
        raise ImportError(
            f"{package} and {owner} both define torch.ops.{namespace}. Rebuild one with another "
            "`namespace` in its op_wheel."
        )
    return [registry.Entry(name, folder / "_ops" / name, namespace) for name in facts["operators"]]


def _join_torch(operators: list[registry.Entry]) -> None:
    from opwright._torch import IS_SUPPORTED

    if IS_SUPPORTED:
        from opwright._torch import library

        for entry in operators:
            library.define(entry.contract)


def load(module: dict[str, Any]) -> list[str]:
    """Fills a wheel's `ops` module, given its globals, and returns the functions' names.

    Whenever torch is imported, before or after, the operators appear in the wheel's own namespace
    of torch.ops too. Raises ImportError if the wheel was built for another runtime.
    """
    operators = _read(module["__package__"], Path(module["__file__"]).parent)
    keyed = {key_of(entry.namespace, entry.name): entry for entry in operators}
    new = [entry for key, entry in keyed.items() if key not in registry.FOREIGN]  # none on a reload
    registry.FOREIGN.update(keyed)
    names = registry.publish(operators, module)
    _import_hook.when_imported("torch", lambda: _join_torch(new))
    return names
