"""Loads the operators of a wheel that op_wheel built. That wheel's `ops` module calls `load`."""

import importlib.metadata
import sys
from pathlib import Path
from typing import Any

from opwright import _import_hook, registry
from opwright.contract import manifest

_packages: dict[str, str] = {}  # by the namespace that each has taken


def _read(package: str, folder: Path) -> list[registry.Entry]:
    path = folder / manifest.PATH
    try:
        found = manifest.Manifest.load(path)
    except manifest.IncompatibleError as needed:
        raise ImportError(
            f"{package} was built for {needed}, and this is {manifest.Runtime()}. Rebuild it "
            "against this opwright, or install the one that it was built for."
        ) from None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ImportError(f"{path} cannot be read: {error!r}. Reinstall {package}.") from None
    if (owner := _packages.setdefault(found.namespace, package)) != package:
        raise ImportError(
            f"{package} and {owner} both define torch.ops.{found.namespace}. Rebuild one with "
            "another `namespace` in its op_wheel."
        )
    return [registry.Entry(name, path.parent / name, found.namespace) for name in found.operators]


def _join_torch(operators: list[registry.Entry]) -> None:
    from opwright._torch import register_foreign

    register_foreign(operators)


def load(module: dict[str, Any]) -> list[str]:
    """Fills a wheel's `ops` module, given its globals, and returns the functions' names.

    Whenever torch is imported, before or after, the operators appear in the wheel's own namespace
    of torch.ops too. Raises ImportError if the wheel was built for another runtime.
    """
    operators = _read(module["__package__"], Path(module["__file__"]).parent)
    keyed = {entry.key: entry for entry in operators}
    new = [entry for key, entry in keyed.items() if key not in registry.FOREIGN]  # none on a reload
    registry.FOREIGN.update(keyed)
    names = registry.publish(operators, module)
    _import_hook.when_imported("torch", lambda: _join_torch(new))
    return names


def import_installed() -> None:
    """Imports every wheel of operators, for the commands that list, test, time or export them."""
    for point in importlib.metadata.entry_points(group=manifest.ENTRY_POINTS):
        try:
            point.load()
        except ImportError as error:
            print(f"opwright: {point.value} is left out: {error}", file=sys.stderr)
