"""Runs the real kernels of the first modules and the references of the rest, to find the fault."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from opwright.contract.errors import FieldError
from opwright.modules.cases import Case, Error
from opwright.modules.kernel_check import errors_of, own_errors
from opwright.modules.model import Module, Port
from opwright.modules.stages import Stages
from opwright.modules.subject import Subject
from opwright.testing.runner import CrashError

OK, WRONG, IMPRECISE, AMPLIFIES, INHERITS = "ok", "wrong", "imprecise", "amplifies", "inherits"
Errors = dict[Port, Error]


def _are_small(errors: Errors) -> bool:
    return all(error.is_small for error in errors.values())


@dataclass
class Finding:
    """One module's worst errors, over all cases and targets."""

    module: Module
    # Its kernel against its reference, both on the references' inputs.
    own: Errors = field(default_factory=dict)
    # The kernels up to here against the references up to here.
    total: Errors = field(default_factory=dict)
    # The final outputs, with the references after here, against the operator's reference.
    final: Errors = field(default_factory=dict)
    first_failure: str = ""  # the case and the target
    crash: str = ""
    verdict: str = OK

    def note(self, worst: Errors, errors: Errors, where: str) -> None:
        for port, error in errors.items():
            worst[port] = max(error, worst.get(port, error))
        if not _are_small(errors):
            self.first_failure = self.first_failure or where

    def crashed(self, crash: CrashError, where: str, is_own: bool = False) -> None:
        self.crash, self.first_failure = self.crash or str(crash), self.first_failure or where
        self.own |= dict.fromkeys(self.module.outputs if is_own else (), Error(np.inf, np.inf))


@dataclass(frozen=True)
class Report:
    subject: Subject
    findings: list[Finding]
    cases: int
    targets: list[str]

    @property
    def faulty(self) -> Finding | None:
        return next((f for f in self.findings if f.verdict in (WRONG, IMPRECISE)), None)


def _run_case(
    subject: Subject, findings: list[Finding], case: Case, targets: Sequence[Stages]
) -> None:
    design, written = subject.design, list(subject.module_references)
    clean, whole = subject.extended(case.values, written, case), subject.whole(case)
    for finding in findings:
        try:
            for where, errors in own_errors(subject, finding.module, clean, case, targets):
                finding.note(finding.own, errors, where)
        except CrashError as crash:
            finding.crashed(crash, case.name, is_own=True)
    # The targets mostly agree to the bit, and the references need not run again for that.
    seen: set[tuple[bytes, ...]] = set()
    for stages in targets:
        values, where = case.values, f"{case.name} ({stages.label})"
        history: tuple[bytes, ...] = ()
        for place, finding in enumerate(findings, 1):
            try:
                made = stages.run(finding.module, values, case)
            except CrashError as crash:
                finding.crashed(crash, where)
                break
            values, history = values | made, (*history, *(v.tobytes() for v in made.values()))
            if history in seen:
                continue
            seen.add(history)
            total = errors_of(subject, finding.module.outputs, made, clean, case)
            finding.note(finding.total, total, where)
            try:
                ends = subject.extended(values, written[place:], case)
            except FieldError:  # a reference may refuse what a wrong kernel gives it
                ends = {port.key: np.full(case.shape_of(port), np.nan) for port in design.results}
            finding.note(
                finding.final, errors_of(subject, design.results, ends, whole, case), where
            )


def _judge(findings: list[Finding]) -> None:
    spoilt: set[tuple[str, str]] = set()  # the tensors that are beyond the tolerance
    is_explained = False
    for finding in findings:
        is_fed_wrong = any(port.key in spoilt for port in finding.module.inputs)
        if not _are_small(finding.own):
            finding.verdict = WRONG
        elif not is_explained and (finding.crash or not _are_small(finding.final)):
            finding.verdict = IMPRECISE
        elif finding.crash or not _are_small(finding.total):
            finding.verdict = INHERITS if is_fed_wrong else AMPLIFIES
        is_explained |= finding.verdict in (WRONG, IMPRECISE)
        spoilt |= {port.key for port, error in finding.total.items() if not error.is_small}


def evaluate(subject: Subject, targets: Sequence[Stages], up_to: int | None = None) -> Report:
    """Raises ValueError if nothing can be run, or if the references disagree among themselves."""
    built = subject.having("kernel.c", "reference.py")
    last = subject.design.module(up_to) if up_to is not None else next(reversed(built), None)
    if last not in built:
        raise ValueError(
            f"{last or 'the first module'} lacks a kernel or a reference. {subject.progress}"
        )
    findings = [Finding(module) for module in built[: built.index(last) + 1]]
    count = 0
    for case in subject.cases:
        able = [stages for stages in targets if stages.supports(case)]
        if able and any(getattr(value, "size", 0) for value in case.arguments.values()):
            _run_case(subject, findings, case, able)
            count += 1
    if not count:
        raise ValueError(
            f"no case was run. In {subject.path}, add a verification shape that is not empty."
        )
    _judge(findings)
    return Report(subject, findings, count, [stages.label for stages in targets])
