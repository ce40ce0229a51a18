"""The rules that a module file must keep, and that need nothing but the file."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from opwright.contract.errors import FieldError, choose_from
from opwright.contract.sizes import Algebra, shape_text
from opwright.contract.text import quoted
from opwright.modules import reader, stability
from opwright.modules.faults import Faults
from opwright.modules.model import PRIMARY, Design, Module, Port
from opwright.modules.verification_shapes import sizes_of

_MOST_CHOICES = 24


def _one_of(given: str, allowed: Iterable[str]) -> str:
    return choose_from(given[:80], [name[:80] for name in allowed][:_MOST_CHOICES])


def _duplicates(what: str, named: Sequence[Port | Module], faults: Faults) -> None:
    lines: dict[str, int] = {}
    for each in named:
        if each.name in lines:
            problem = f"{quoted(each.name)} names two {what}; the first is on line "
            faults.add(each.line, "duplicate", f"{problem}{lines[each.name]}", "rename one")
        elif each.name:
            lines[each.name] = each.line


def _check_names(design: Design, faults: Faults) -> None:
    _duplicates("primary inputs", design.primary_inputs, faults)
    _duplicates("modules", design.modules, faults)
    _duplicates("final outputs", design.final_outputs, faults)
    for module in design.modules:
        _duplicates(f"inputs of {module}", module.inputs, faults)
        _duplicates(f"outputs of {module}", module.outputs, faults)


def _check_dimensions(design: Design, faults: Faults) -> None:
    declared = {*design.symbols, *design.sampled_constants}
    fix = "use a symbol of the primary inputs, or declare it in `constants`"
    algebra = Algebra()
    for name, size in design.constants.items():
        with faults.at(design.lines["constants"], "dimension"):
            algebra.define(name, size)
        for other in sorted(size.names - declared):
            problem = f"the constant {quoted(name)} uses {quoted(other)}, which is not declared"
            faults.warn(design.lines["constants"], "dimension", f"{problem} before it", fix)
        declared.add(name)
    for port in design.ports():
        with faults.at(port.line, "dimension"):
            design.algebra.normal_form(port.shape or ())
        for size in port.shape or ():
            for name in sorted(size.names - declared):
                report = faults.add if size.symbol else faults.warn
                problem = f"{quoted(name)}, in the shape of {quoted(port.name)}, is not declared"
                report(port.line, "dimension", problem, fix)
    for sample in design.verification.samples if not faults.errors else ():
        try:
            sizes_of(design, sample)
        except FieldError as error:
            faults.warn(
                sample.line, "verification", f"{error.problem}, so it cannot run", error.fix
            )


def _differences(design: Design, used: Port, made: Port) -> list[str]:
    found = []
    if used.dtype and made.dtype and used.element != made.element:
        found.append(f"dtype {used.dtype} here, and {made.dtype}")
    if used.shape is not None and made.shape is not None:
        try:
            same = design.algebra.normal_form(used.shape) == design.algebra.normal_form(made.shape)
        except FieldError:  # it is reported with the dimensions
            same = True
        if not same:
            found.append(f"shape {shape_text(used.shape)} here, and {shape_text(made.shape)}")
    return found


def _check_use(design: Design, port: Port, user: Module | None, faults: Faults) -> None:
    """`user` is None for a final output."""
    earlier = [m.label for m in design.modules if user is None or m.number < user.number]
    allowed = [PRIMARY, *earlier] if user else earlier
    makers = [source for source in allowed if (source, port.name) in design.producers]
    rule = "primary" if user and port.source == PRIMARY else "source" if user else "final"
    who = f"{user} takes {quoted(port.name)}" if user else f"the result {quoted(port.name)} comes"
    redirect = f"write `source: {makers[-1]}`" if makers else ""
    if not port.source:
        return  # the reader has reported it
    if port.source not in allowed:
        is_later = any(module.label == port.source for module in design.modules)
        what = "which is not earlier" if is_later else "which is no module"
        fix = "reorder the modules" if is_later else _one_of(port.source, allowed)
        faults.add(port.line, rule, f"{who} from {quoted(port.source)}, {what}", redirect or fix)
    elif not (made := design.producers.get(port.key)):
        offered = [name for source, name in reversed(design.producers) if source == port.source]
        where = (
            "the primary inputs, which have" if rule == "primary" else f"{port.source}, which has"
        )
        problem = f"{who} from {where} no such tensor"
        faults.add(port.line, rule, problem, redirect or _one_of(port.name, offered))
    else:
        for difference in _differences(design, port, made):
            problem = f"{quoted(port.name)} has {difference} on line {made.line}, where it is made"
            faults.add(port.line, "consumer", problem, "make them equal")


def _passes_through(design: Design, module: Module) -> bool:
    """By the file alone: each output has the name, shape and dtype of an input."""
    taken = {port.name: design.producers.get(port.key) for port in module.inputs}
    return bool(module.outputs) and all(
        (made := taken.get(port.name)) and not _differences(design, port, made)
        for port in module.outputs
    )


def _check_work(design: Design, faults: Faults) -> None:
    uses = [*design.final_outputs, *(port for module in design.modules for port in module.inputs)]
    used = {port.key for port in uses}
    # A use that went astray has been reported, and may have meant any output of its name.
    astray = {port.name for port in uses if port.key not in design.producers}
    for module in design.modules:
        unused = [p for p in module.outputs if p.key not in used and p.name not in astray]
        if _passes_through(design, module):
            fix = "remove the module, or give what it computes a name of its own"
            faults.add(module.line, "no-op", f"{module} only passes its input through", fix)
        if unused and len(unused) == len(module.outputs):
            fix = "use one of its outputs in a later module or in `final_outputs`, or remove it"
            faults.add(module.line, "no-op", f"{module} has no consumer", fix)
            continue
        for port in unused:
            faults.warn(port.line, "no-op", f"nothing uses {quoted(port.name)}", "remove it")


def _check_unrolling(design: Design, faults: Faults) -> None:
    for module in design.modules:
        if len(module.unroll_list) > 1 and not design.optimising:
            problem = f"{module} has {len(module.unroll_list)} values in `unroll_list`"
            fix = "keep one until the gate passes, and then add `optimising: true`"
            faults.add(module.line, "tuning", problem, fix)


def check(path: Path) -> tuple[Design | None, Faults]:
    faults = Faults(str(path))
    if design := reader.read(path, faults):
        _check_names(design, faults)
        _check_dimensions(design, faults)
        for module in design.modules:
            for port in module.inputs:
                _check_use(design, port, module, faults)
        for port in design.final_outputs:
            _check_use(design, port, None, faults)
        _check_work(design, faults)
        _check_unrolling(design, faults)
        stability.check(design, faults)
    return design, faults
