"""One module's kernel against its own reference, on inputs that no other kernel has touched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opwright.modules import references
from opwright.modules.cases import Case, Error, Values, error_of
from opwright.modules.model import Module, Port
from opwright.modules.stages import Stages
from opwright.modules.subject import Subject
from opwright.testing.numerics import quantise


def errors_of(
    subject: Subject, ports: Sequence[Port], got: Values, wanted: Values, case: Case
) -> dict[Port, Error]:
    """Of those of `ports` that `got` has."""
    limits, made = subject.design.verification, [port for port in ports if port.key in got]
    return {p: error_of(got[p.key], wanted[p.key], case.dtype_of(p), limits) for p in made}


def with_inputs(
    subject: Subject, module: Module, values: Values, case: Case, changes: dict[str, Any]
) -> Values:
    """`values`, with some of the module's inputs replaced, by name."""
    ports = {port.name: port for port in subject.design.inputs_of(module)}
    for name, value in changes.items():
        if name not in ports or np.shape(value) != case.shape_of(ports[name]):
            raise ValueError(
                f"{module} has no input `{name}` of shape {list(np.shape(value))} at {case.name}. "
                "Keep the names and shapes that it is given."
            )
    rounded = {ports[k].key: quantise(v, case.dtype_of(ports[k])) for k, v in changes.items()}
    return values | rounded


def _ill_conditioned(
    subject: Subject, module: Module, values: Values, case: Case
) -> Iterator[tuple[Case, Values]]:
    """The case as the module's `ill_conditioned` function changes it, if there is one."""
    if function := getattr(subject.module_references[module], "ill_conditioned", None):
        given = references.arguments_of(module, values) | {"rng": np.random.default_rng(case.seed)}
        changes = references.call(function, given, case, f"`ill_conditioned` of {module}")
        harder = replace(case, name=f"{case.name}, ill-conditioned")
        yield harder, with_inputs(subject, module, values, case, changes)


def own_errors(
    subject: Subject, module: Module, values: Values, case: Case, targets: Sequence[Stages]
) -> Iterator[tuple[str, dict[Port, Error]]]:
    """Where it was run, and each output's error. Raises CrashError."""
    for variant, inputs in [(case, values), *_ill_conditioned(subject, module, values, case)]:
        wanted = subject.exact(module, inputs, variant)
        for stages in (stages for stages in targets if stages.supports(case)):
            got = stages.run(module, inputs, variant)
            errors = errors_of(subject, module.outputs, got, wanted, variant)
            yield f"{variant.name} ({stages.label})", errors


def _needs_float64(subject: Subject, module: Module, values: Values, case: Case) -> bool:
    """Whether its reference, given float32, misses the tolerance in an accumulated output."""
    narrow = {
        name: value.astype(np.float32) if getattr(value, "dtype", None) == np.float64 else value
        for name, value in references.arguments_of(module, values).items()
    }
    function = subject.module_references[module].reference
    returned = references.call(function, narrow, case, f"the reference of {module}")
    results = references.in_order(returned, module.outputs, f"the reference of {module}")
    got = {port.key: np.asarray(r) for port, r in zip(module.outputs, results, strict=True)}
    errors = errors_of(subject, module.outputs, got, subject.exact(module, values, case), case)
    return any(port.accumulator == "float64" and not e.is_small for port, e in errors.items())


def accumulates_in_float64(module: Module) -> bool:
    return any(port.accumulator == "float64" for port in module.outputs)


def check_conditioning(subject: Subject, module: Module) -> None:
    """Raises ValueError if a kernel could narrow the module's float64 accumulator unseen."""
    if accumulates_in_float64(module) and not any(
        _needs_float64(subject, module, inputs, variant)
        for case in subject.cases
        for variant, inputs in _ill_conditioned(subject, module, subject.before(module, case), case)
    ):
        raise ValueError(
            f"no sample shows that {module} needs its float64 accumulator. In "
            f"{subject.file(module, 'reference.py')}, make `ill_conditioned` return inputs on "
            "which `reference`, given float32 and computing in it, misses the tolerance"
        )
