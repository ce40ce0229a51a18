"""How an export is refused."""

import re
from collections.abc import Iterable

from opwright.frontend.fallback import UnsupportedError


class ExportError(UnsupportedError, ValueError):
    """A model cannot be exported, or not to that place. Nothing was written."""


def refusal(problems: Iterable[str]) -> ExportError:
    return ExportError("\n  ".join(["the model cannot be exported as C:", *problems]))


def from_torch(error: Exception) -> ExportError:
    """What torch.export says of dynamic dimensions, in the terms of export_c."""
    problems = []
    for name, size in re.findall(r"You marked (.+?) as dynamic .*? constant \((\d+)\)", str(error)):
        problems.append(
            f"{name} is {size} in the example, and a dynamic dimension needs at least 2 there"
            if int(size) < 2
            else f"the model works only if {name} is {size}. Leave it out of dynamic_shapes"
        )
    ranges = r"Not all values of (\w+) = (\S+) in the specified range.*? generated guard (.*)\."
    for name, source, guard in re.findall(ranges, str(error)):
        problems.append(
            f"the trace holds only if {guard.replace(source, name)}. Narrow Dim({name!r}, min=..., "
            "max=...), whose minimum is 0 by default. Or use Dim.DYNAMIC(min=..., max=...), and "
            "each call checks its sizes"
        )
    if not problems:
        return ExportError(f"torch.export cannot trace the model: {error}")
    return refusal(problems)
