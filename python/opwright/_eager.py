"""What the generated functions of opwright.ops call."""

import copy
import functools
import os
from collections.abc import Callable
from typing import Any

from opwright import _pillow
from opwright._native import core
from opwright.registry import find

# Once torch is imported, opwright._torch replaces these. Dynamo reads its own is_compiling as True,
# and so traces through_torch and never the binding.
is_compiling: Callable[[], bool] = bool
through_torch: Callable[[str, list[Any], Any, bool], Any]
list_through_torch: Callable[[str, list[tuple[Any, ...]], bool], Any]


@functools.cache
def operator(key: str) -> core.Operator:
    entry = find(key)
    return core.Operator(
        entry.name, os.fsencode(entry.folder), functools.partial(_pillow.read, key)
    )


def cut_to_count(key: str, outputs: tuple[Any, ...]) -> Any:
    """The results of an operator with `at_most`, from what C wrote. They keep no spare room."""
    contract, (*results, count) = find(key).contract, outputs
    count = int(count)
    for k, (param, whole) in enumerate(zip(contract.results, results, strict=True)):
        if contract.is_counted(param) and count < len(whole):
            part = whole[:count]
            results[k] = part.clone() if hasattr(part, "clone") else copy.copy(part)
    return results[0] if len(results) == 1 else tuple(results)
