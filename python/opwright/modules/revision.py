"""What a revised file means for the modules that were built to the old one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opwright.contract.errors import FieldError
from opwright.contract.text import quoted
from opwright.modules.model import Design, Module, Port
from opwright.modules.stability import owners

MERGE, REDO, ADD, REMOVE, RETEST = "merge", "redo", "add", "remove", "retest"


@dataclass(frozen=True)
class Change:
    action: str
    modules: tuple[Module, ...]  # of the old file, unless the action is ADD
    reason: str

    def __str__(self) -> str:
        return f"{self.action.capitalize()} {' and '.join(map(str, self.modules))}: {self.reason}."


def _downstream(design: Design, modules: Sequence[Module]) -> list[Module]:
    """Those modules, and all that use what they make."""
    reached = {module.label for module in modules}
    for module in design.modules:
        if any(port.source in reached for port in module.inputs):
            reached.add(module.label)
    return [module for module in design.modules if module.label in reached]


def _span(design: Design, modules: Sequence[Module]) -> tuple[Module, ...]:
    """With those between them, which would otherwise both feed the merged one and be fed by it."""
    return tuple(
        module
        for module in _downstream(design, modules)
        if any(later in modules for later in _downstream(design, [module]))
    )


def _by_profile(old: Design, new: Design) -> Iterator[Change]:
    for entry in new.profile:
        what = quoted(entry.accumulation)
        modules = owners(old, entry.steps)
        if len(modules) > 1:
            yield Change(MERGE, _span(old, modules), f"the reformulation of {what} spans them")
        elif modules and entry not in old.profile:
            is_new = all(other.accumulation != entry.accumulation for other in old.profile)
            reason = f"{what} is {'now reformulated' if is_new else 'reformulated anew'}"
            yield Change(REDO, tuple(modules), reason)
    for entry in old.profile:
        if all(other.accumulation != entry.accumulation for other in new.profile):
            for module in owners(old, entry.steps):
                yield Change(
                    REDO, (module,), f"{quoted(entry.accumulation)} is no longer reformulated"
                )


def _contract(design: Design, module: Module) -> dict[str, object]:
    def described(port: Port) -> object:
        try:
            return port.name, port.dtype, design.algebra.normal_form(port.shape or ())
        except FieldError:
            return port

    return {
        "inputs": [described(design.producers.get(port.key, port)) for port in module.inputs],
        "outputs": list(map(described, module.outputs)),
        "accumulators": {p.name: p.accumulator for p in module.outputs if p.accumulator},
        "steps": set(module.steps),
    }


def _by_contract(old: Design, new: Design) -> Iterator[Change]:
    """Modules are matched by name, since a merge renumbers them; a renamed one, by number."""
    unmatched = {module.name or module.label: module for module in new.modules}
    pairs = [(m, unmatched.pop(m.name or m.label, None)) for m in old.modules]
    by_number = {module.number: module for module in unmatched.values()}
    for before, after in pairs:
        if not (after := after or by_number.pop(before.number, None)):
            yield Change(REMOVE, (before,), "the new file does not have it")
            continue
        was, now = _contract(old, before), _contract(new, after)
        if changed := [part for part in was if was[part] != now[part]]:
            yield Change(REDO, (before,), f"its {' and '.join(changed)} changed")
    for module in by_number.values():
        yield Change(ADD, (module,), "the old file does not have it")


def changes(old: Design, new: Design) -> list[Change]:
    found = list(_by_profile(old, new))
    merged = [module for change in found if change.action == MERGE for module in change.modules]
    found += [change for change in _by_contract(old, new) if change.modules[0] not in merged]
    touched = [module for change in found if change.action != ADD for module in change.modules]
    if later := [module for module in _downstream(old, touched) if module not in touched]:
        found.append(
            Change(RETEST, tuple(later), "the contract stands, but an earlier module changes")
        )
    return found
