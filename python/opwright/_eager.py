"""What the generated functions of opwright.ops call."""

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
