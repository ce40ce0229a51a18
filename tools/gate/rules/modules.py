"""MOD: what an operator in modules must keep besides. Other operators have no such findings."""

import functools
from collections.abc import Callable
from pathlib import Path

from opwright.modules import composition, design_notes, kernel_check, prefix, prefix_text
from tools.gate.evidence import Evidence, NoEvidenceError
from tools.gate.rules import execution
from tools.gate.rules.verdicts import Rule, Verdict, gap, not_applicable, passed
from tools.gate.scope import included_by
from tools.modules import tuning_record
from tools.modules.built import memory_command
from tools.workspace import BAZEL, run_command


def _once(rule: Rule) -> Callable[[Evidence], Verdict]:
    """A fault of the file or of a reference is a GAP."""

    @functools.wraps(rule)
    def guarded(evidence: Evidence) -> Verdict:
        try:
            return evidence.once(rule.__name__, lambda: rule(evidence))
        except ValueError as error:
            target = evidence.contract.target("modules_test")
            raise NoEvidenceError(str(error), f"mend that, and run {target}") from error

    return guarded


@_once
def _written(evidence: Evidence) -> Verdict:
    subject = evidence.modules.subject
    endings = ["kernel.c", "reference.py", "test.py"] + ["kernel.cu"] * bool(
        evidence.contract.cuda_dtypes
    )
    for module in subject.design.modules:
        if missing := [f.name for e in endings if not (f := subject.file(module, e)).exists()]:
            fix = f"{run_command('//tools:mkop')} {subject.design.op} --module {module.number}"
            return gap(f"{subject.progress} There is no {', '.join(missing)}", fix)
    for sources in (evidence.subject.cpu_sources, evidence.subject.cuda_sources):
        for kernel in (path for path in sources if Path(path).stem == "kernel"):
            if not any(
                "run_modules" in Path(p).read_text(errors="replace")
                for p in included_by(kernel, sources)
            ):
                return gap(
                    f"{kernel} does not use the modules", "call run_modules there, or delete it"
                )
    return passed(subject.progress)


@_once
def _composition(evidence: Evidence) -> Verdict:
    subject = evidence.modules.subject
    composition.compose(subject).raise_errors()
    if len(subject.module_references) < len(subject.design.modules):
        return gap("a module has no reference", "mend MOD-written first")
    return passed(f"the modules' references give the operator's, in {len(subject.cases)} cases")


@_once
def _kernels(evidence: Evidence) -> Verdict:
    variants = ["native", "sanitized", "emulated"]
    with evidence.modules.targets(variants) as targets:
        report = prefix.evaluate(evidence.modules.subject, targets)
    if report.faulty:
        command = f"{BAZEL} run {evidence.contract.target('prefix')}"
        fix = f"mend the kernel of {report.faulty.module}; `{command}` shows its errors"
        return gap(prefix_text.conclusion(report), fix)
    return passed(prefix_text.conclusion(report))


@_once
def _accumulators(evidence: Evidence) -> Verdict:
    subject = evidence.modules.subject
    wide = list(filter(kernel_check.accumulates_in_float64, subject.module_references))
    if not wide:
        return not_applicable("no module has a float64 accumulator")
    for module in wide:
        kernel_check.check_conditioning(subject, module)
    return passed(f"float32 fails the ill-conditioned sample of {', '.join(map(str, wide))}")


@_once
def _memory(evidence: Evidence) -> Verdict:
    subject = evidence.modules.subject
    if not design_notes.is_current(subject):
        return gap(f"{design_notes.NAME} is not that of the module file", memory_command(subject))
    return passed(f"{design_notes.NAME} is that of the module file")


_CORRECTNESS: dict[str, Rule] = {
    "MOD-written": _written,
    "MOD-composition": _composition,
    "MOD-kernels": _kernels,
    "MOD-accumulators": _accumulators,
}


def failing(evidence: Evidence) -> list[str]:
    """The rules that must pass before tuning, and do not."""
    return execution.failing(evidence, _CORRECTNESS)


@_once
def _tuning(evidence: Evidence) -> Verdict:
    subject = evidence.modules.subject
    if not subject.design.optimising:
        return not_applicable("it is not marked as being optimised")
    if rules := failing(evidence):
        fix = f"remove `optimising` from {subject.path}, or mend those findings"
        return gap(f"it is marked as being optimised before {', '.join(rules)} pass", fix)
    winners = tuning_record.winners(subject.design, subject.path.with_name(tuning_record.NAME))
    listed = [module for module in subject.design.modules if len(module.unroll_list) > 1]
    if untried := [module for module in listed if module not in winners]:
        fix = f"{BAZEL} run {evidence.contract.target('bench')} -- --tune"
        return gap(f"the `unroll_list` of {untried[0]} has not been tried", fix)
    chosen = ", ".join(f"{winners[module]} for {module}" for module in listed)
    return passed(f"it is correct, and unrolls by {chosen or 'one value each'}")


RULES: dict[str, Rule] = _CORRECTNESS | {"MOD-memory": _memory, "MOD-tuning": _tuning}
