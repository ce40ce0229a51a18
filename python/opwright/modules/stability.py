"""The stability profile: a reformulated accumulation must lie within one module."""

from collections.abc import Iterable

from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.text import quoted
from opwright.modules.faults import Faults
from opwright.modules.model import NUMBERS, Design, Module, Port


def owners(design: Design, steps: Iterable[str]) -> list[Module]:
    """A step belongs to the modules that list it, or else to those whose name or output it is."""
    numbers = set()
    for step in steps:
        listing = [m for m in design.modules if step in m.steps]
        naming = [m for m in design.modules if step in (m.name, *(p.name for p in m.outputs))]
        numbers |= {module.number for module in listing or naming}
    return [module for module in design.modules if module.number in numbers]


def _holds(accumulator: str, port: Port) -> bool:
    wide = DTYPES.get(NUMBERS.get(accumulator, accumulator))
    if not wide or port.element == LEADING:
        return bool(wide and wide.bits >= 32)
    own = DTYPES[port.element]
    return wide.floating == own.floating and (wide.bits > own.bits or wide == own)


def check(design: Design, faults: Faults) -> None:
    for port in design.producers.values():
        if port.accumulator and port.dtype and not _holds(port.accumulator, port):
            problem = f"{quoted(port.name)} is {port.dtype}, and accumulates in {port.accumulator}"
            faults.add(port.line, "stability", problem, "name a dtype that holds all its values")
    for entry in design.profile:
        what = f"the reformulation of {quoted(entry.accumulation)}"
        for step in entry.steps:
            if not owners(design, [step]):
                problem = f"no module has the step {quoted(step)}"
                faults.add(entry.line, "stability", problem, "add it to a module's `steps`")
        modules = owners(design, entry.steps)
        if len(modules) > 1:
            problem = f"{what} is split over {' and '.join(map(str, modules))}"
            faults.add(entry.line, "stability", problem, "merge them, or move its steps into one")
            continue
        for module in modules:
            if not module.numerical_notes:
                problem = f"{module} holds {what}, and has no `numerical_notes`"
                faults.add(module.line, "stability", problem, "say there how it keeps its accuracy")
            kept = {port.accumulator or port.dtype for port in module.outputs}
            if entry.accumulator and entry.accumulator not in kept:
                problem = f"{what} needs {entry.accumulator}, and no output of {module} has it"
                fix = f"give one `accumulator_dtype: {entry.accumulator}`"
                faults.add(module.line, "stability", problem, fix)
