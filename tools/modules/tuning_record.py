"""tuning.json: how long each value of an `unroll_list` took. The benchmark writes it."""

import json
from collections.abc import Mapping
from pathlib import Path

from opwright.files import write_atomically
from opwright.modules.model import Design, Module

FORMAT_VERSION = 1
NAME = "tuning.json"


def _tried(path: Path) -> dict[str, dict[int, float]]:
    if not path.exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        if (version := record["format_version"]) != FORMAT_VERSION:
            raise ValueError(
                f"its format_version is {version}, and this release reads {FORMAT_VERSION}"
            )
        return {
            label: {int(value): float(time) for value, time in entry["relative_times"].items()}
            for label, entry in record["modules"].items()
        }
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        fix = "Restore it, or delete it and run the benchmark with --tune."
        raise ValueError(f"{path} cannot be read: {error}. {fix}") from None


def winners(design: Design, path: Path) -> dict[Module, int]:
    """Of the modules whose present list has been tried."""
    tried = _tried(path)
    return {
        module: min(times, key=times.__getitem__)
        for module in design.modules
        if (times := tried.get(module.label, {})).keys() == set(module.unroll_list)
    }


def save(path: Path, sku: str, times: Mapping[Module, Mapping[int, float]]) -> None:
    modules = {
        module.label: {"winner": min(own, key=own.__getitem__), "relative_times": own}
        for module, own in times.items()
    }
    record = {"format_version": FORMAT_VERSION, "sku": sku, "modules": modules}
    write_atomically(path, json.dumps(record, indent=1) + "\n")
