"""What a module file must keep, beyond the check, to be built as the operator of a contract."""

import re
from collections.abc import Iterator

from opwright.contract import Contract
from opwright.contract.dtypes import LEADING
from opwright.contract.errors import FieldError
from opwright.contract.names import C_KEYWORDS
from opwright.contract.schema import RESULT, Param
from opwright.contract.sizes import Algebra, shape_text
from opwright.contract.text import quoted
from opwright.modules.faults import Faults
from opwright.modules.model import NUMBERS, Design, Port

# The generated C uses these.
_RESERVED = C_KEYWORDS | {"size", "sizes", "stream", "work", "kernel", "UNROLL", "UNROLLED"}


def _names(design: Design) -> Iterator[tuple[int, str, bool]]:
    """Each name with its line, and whether C has it outside a struct."""
    yield from ((port.line, port.name, True) for port in design.producers.values())
    line = design.lines.get("constants", design.lines["primary_inputs"])
    yield from ((line, name, True) for name in design.definitions)
    yield from ((design.lines["primary_inputs"], name, False) for name in design.symbols)


def check_buildable(design: Design, faults: Faults) -> None:
    for line, name, is_bare in _names(design):
        is_taken = name in _RESERVED or name.lower().startswith("ow_") or (is_bare and name == "T")
        if is_taken or not re.fullmatch(r"[A-Za-z]\w{0,47}", name, re.ASCII):
            fix = "rename it, with ASCII letters, digits and underscores"
            faults.add(line, "build", f"{quoted(name)} cannot be a name in generated C", fix)
    known = set(design.symbols)
    bare = {size.symbol for port in design.primary_inputs for size in port.shape or ()}
    for name in known - bare - {port.name for port in design.primary_inputs}:
        problem = f"{quoted(name)} is not a whole dimension of any primary input"
        fix = "give that dimension a symbol, and derive this one in `constants`"
        faults.add(design.lines["primary_inputs"], "build", problem, fix)
    unknown: list[tuple[int, str]] = []
    for name, size in design.definitions.items():
        unknown += [(design.lines["constants"], other) for other in size.names - known]
        known.add(name)
    for port in design.producers.values():
        unknown += [(port.line, name) for size in port.shape or () for name in size.names - known]
        if port.name in design.definitions:
            faults.add(port.line, "build", f"{quoted(port.name)} is a constant too", "rename one")
    for line, name in unknown:
        fix = "define it in `constants`, as a number or from the symbols"
        faults.add(line, "build", f"{quoted(name)} has no one value in a call", fix)


def result_names(design: Design) -> list[str]:
    """As a schema has them. It does not name a single result, and lets no name be used twice."""
    taken = {RESULT, *(port.name for port in design.primary_inputs)}
    names = ["final_" * (port.name in taken) + port.name for port in design.final_outputs]
    return names if len(names) > 1 else [RESULT]


def _check_tensor(design: Design, port: Port, contract: Contract, param: Param) -> None:
    same = contract.dtypes[0] if len(contract.dtypes) == 1 else LEADING
    allowed = {same if dtype == LEADING else dtype for dtype in param.dtypes}
    if (same if port.element == LEADING else port.element) not in allowed:
        problem = f"{quoted(port.name)} is {port.dtype}, and {' or '.join(param.dtypes)}"
        fix = "make them agree. `T` is whichever of the contract's `dtypes` a call has"
        raise FieldError(f"{problem} in the contract", fix)
    pattern, algebra = contract.signatures[0].patterns[param.name], Algebra()
    pattern = contract.signatures[0].patterns[pattern.like] if pattern.like else pattern
    for name, size in contract.definitions.items():
        algebra.define(name, size)
    is_plain = not pattern.batched and not any(dim.or_one for dim in pattern.dims)
    theirs = algebra.normal_form(tuple(dim.size for dim in pattern.dims))
    if not is_plain or theirs != design.algebra.normal_form(port.shape or ()):
        problem = f"{quoted(port.name)} is {shape_text(port.shape or ())}, and {pattern.text}"
        raise FieldError(f"{problem} in the contract", "make them equal, with the same symbols")


def _check_number(port: Port, param: Param) -> None:
    if param.type not in NUMBERS or param.optional:
        problem = f"modules cannot take {quoted(param.name)}, which is a list, text or optional"
        raise FieldError(problem, "make it a plain int, float or bool in the schema")
    if port.shape or not port.element.startswith(param.type):
        problem = f"{quoted(port.name)} is {port.type}, and a Python {param.type} in the contract"
        raise FieldError(problem, f"write `dtype: {param.type}`, and no shape")


def check_contract(design: Design, contract: Contract, faults: Faults) -> None:
    """The contract validates a call, so only equal shapes keep the modules within their tensors."""
    check_buildable(design, faults)
    if design.op != contract.name:
        problem = f"the file is for {quoted(design.op)}"
        faults.add(design.lines["op"], "build", problem, f"write `op: {contract.name}`")
    if contract.kind != "custom" or len(contract.signatures) > 1:
        fix = f'in {contract.build_file}, set kind = "custom" and give one dict of `shapes`'
        faults.add(design.lines["op"], "build", "the contract does not suit modules", fix)
        return
    sides = [
        ("primary_inputs", "primary", design.primary_inputs, contract.params),
        ("final_outputs", "final", design.results, contract.results),
    ]
    for key, rule, ports, params in sides:
        given, wanted = [port.name for port in ports], [param.name for param in params]
        if key == "final_outputs":
            given = result_names(design)
        if given != wanted:
            problem = f"`{key}` has {', '.join(given)}, and the contract {', '.join(wanted)}"
            faults.add(design.lines[key], rule, problem, "list the same names, in the same order")
            continue
        for port, param in zip(ports, params, strict=True):
            with faults.at(port.line, rule):
                if param.is_tensor:
                    _check_tensor(design, port, contract, param)
                else:
                    _check_number(port, param)
