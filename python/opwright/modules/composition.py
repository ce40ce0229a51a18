"""Do the modules' references, wired by the file, give what the operator's reference gives?"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from opwright.contract.text import quoted
from opwright.modules import references
from opwright.modules.cases import Case, Error, Values, cases, error_of
from opwright.modules.faults import Faults
from opwright.modules.model import Design, Module, Port
from opwright.modules.subject import Subject


def _on_torch(design: Design, case: Case) -> Mapping[str, Any]:
    from opwright.testing.convert import to_torch

    tensors = [p for p in design.primary_inputs if isinstance(case.arguments[p.name], np.ndarray)]
    converted = {p.name: to_torch(case.arguments[p.name], case.dtype_of(p)) for p in tensors}
    return {**case.arguments, **converted}


def check_results(design: Design, path: Path, name: str, on_torch: bool, faults: Faults) -> None:
    """Holds the file's two ends to the function `name` in `path`."""
    loaded = references.load(path, name)
    function: Callable[..., Any] = getattr(loaded, name)
    with faults.at(design.lines["primary_inputs"], "primary"):
        references.check_signature(function, design)
        for case in cases(design, loaded, None, faults):
            arguments = _on_torch(design, case) if on_torch else case.arguments
            with faults.at(design.lines["final_outputs"], "final"):
                references.results_of(function, arguments, design.results, case)


def _copies_inputs(module: Module, values: Values) -> bool:
    return all(
        any(np.array_equal(values[made.key], values[used.key]) for used in module.inputs)
        for made in module.outputs
    )


def compose(subject: Subject) -> Faults:
    """For a half-built operator, it goes as far as there are references."""
    design, faults = subject.design, Faults(str(subject.path))
    written = list(subject.module_references)
    # A module that changes only a dtype gives the values that it was given.
    idle = [
        module
        for module in written
        if {p.type for p in module.outputs} <= {p.type for p in design.inputs_of(module)}
    ]
    with faults.at(design.lines["primary_inputs"], "primary"):
        references.check_signature(subject.reference.reference, design)
    worst: dict[Port, tuple[Error, str]] = {}
    for case in subject.cases:
        values, wanted = case.values, {}
        with faults.at(design.lines["final_outputs"], "final"):
            wanted = subject.whole(case)
        for module in written:
            if not faults.errors:
                with faults.at(module.line, "composition"):
                    values = subject.extended(values, [module], case)
        if faults.errors:
            return faults
        idle = [module for module in idle if _copies_inputs(module, values)]
        for port in (port for port in design.results if port.key in values):
            dtype = case.dtype_of(port)
            error = error_of(values[port.key], wanted[port.key], dtype, design.verification)
            worst[port] = max((error, case.name), worst.get(port, (error, case.name)))
    for port, (error, where) in worst.items():
        if not error.is_small:
            problem = (
                f"at {where}, the modules' references give {quoted(port.name)} "
                f"{error.absolute:.3g} from the operator's, which is {error.ratio:.3g} times "
                "what is allowed"
            )
            faults.add(port.line, "composition", problem, "mend a reference, or the wiring")
    for module in idle:
        problem = f"the reference of {module} only passes its input through"
        faults.add(module.line, "no-op", problem, "make it compute its outputs, or remove it")
    return faults
