"""The builds on which mutants are tried, and the tests of each."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from opwright.modules import kernel_check
from opwright.modules.cases import Case as ModuleCase
from opwright.modules.stages import Stages
from opwright.testing.case import Case
from opwright.testing.runner import Runner
from opwright.testing.targets import Target
from tools.gate.evidence import Evidence
from tools.gate.mutation.switch import Probe
from tools.gate.subject import Subject


@dataclass(frozen=True)
class Stage:
    evidence: Evidence
    dtype: str
    isa: str | None  # None in the emulator
    has_widest_isa: bool = True
    of_modules: bool = False  # the operator's kernel may never ask of a module all that it allows

    @property
    def subject(self) -> Subject:
        if not self.of_modules:
            return self.evidence.subject
        own = self.evidence.modules
        return replace(self.evidence.subject, generated=own.generated, builds=dict(own.stages))

    def probes(self) -> list[Probe]:
        """The cheapest first."""
        if self.of_modules:
            cases = self.evidence.modules.subject.cases
            return [partial(self._passes_modules, c) for c in cases if c.dtype == self.dtype]
        matrix = [c for c in self.evidence.cases(self.dtype, not self.isa) if not c.refusal]
        return [partial(self._passes, case) for case in sorted(matrix, key=lambda c: c.size)]

    def _passes(self, case: Case, targets: Sequence[Target]) -> bool:
        return not self.evidence.golden(targets).check(case, record=False)

    def _passes_modules(self, case: ModuleCase, targets: Sequence[Target]) -> bool:
        subject = self.evidence.modules.subject
        modules, stages = subject.design.modules, [Stages(subject.design, targets[0])]
        values = subject.extended(case.values, modules, case)
        return all(
            error.is_small
            for module in modules
            for _, errors in kernel_check.own_errors(subject, module, values, case, stages)
            for error in errors.values()
        )


def stages(operators: Sequence[Evidence], on_cuda: bool) -> Iterator[Stage]:
    """Those that kill most come first, which may spare the rest."""
    with closing(Runner(operators[0].contract, operators[0].build("sanitized"))) as runner:
        isas: list[str | None] = [None] if on_cuda else [*reversed(runner.isas)]
    dtypes = [o.contract.cuda_dtypes if on_cuda else o.contract.cpu_dtypes for o in operators]
    for isa in isas:
        for turn in range(max(map(len, dtypes))):
            for evidence, own in zip(operators, dtypes, strict=True):
                if turn < len(own):
                    yield (stage := Stage(evidence, own[turn], isa, isa == isas[0]))
                    if evidence.subject.modules and not turn:
                        yield replace(stage, of_modules=True)
