"""Mutation testing: does the matrix notice each planted fault?"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from opwright.modules import kernel_check
from opwright.modules.stages import Stages
from opwright.testing.runner import CrashError, Runner
from opwright.testing.targets import Target, open_targets
from tools.gate.evidence import Evidence, NoEvidenceError
from tools.gate.mutants import Mutant, included_by, mutants_of
from tools.gate.subject import Subject
from tools.gate.workshop import CompileError, Workshop

# A large kernel is sampled, so that the run takes minutes.
MOST_MUTANTS = {"cpu": 32, "cuda": 12}
_FLAGS = ["-O1", "-fsanitize=address", "--param=asan-instrumentation-with-call-threshold=100"]
_SECONDS = 20  # for one case; a mutant that loops is killed by it


@dataclass(frozen=True)
class Outcome:
    planted: int  # all that the sources allow
    killed: int
    excused: int
    survivors: list[Mutant]
    stale: list[str]  # marks that name no mutant


class Trials:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.contract = evidence, evidence.contract
        with closing(Runner(self.contract, evidence.build("sanitized"))) as runner:
            self.isas = runner.isas

    @contextmanager
    def _targets(
        self, subject: Subject, mutant: Mutant | None, dtype: str, isa: str | None
    ) -> Iterator[list[Target]]:
        """On one ISA; or, for None, in the emulator."""
        with tempfile.TemporaryDirectory() as temporary:
            workshop = Workshop(subject, Path(temporary), _FLAGS)
            if mutant:
                source = workshop.folder / mutant.path
                source.write_text(mutant.apply(source.read_text(errors="replace")))
            if isa:
                workshop.build_cpu([dtype], isa)
            else:
                workshop.build_cuda(dtype)
            build = self.evidence.build("sanitized" if isa else "emulated")
            build = replace(build, folder=workshop.folder, timeout=_SECONDS, symbolize=False)
            with open_targets(subject.contract, [build], isa) as targets:
                yield targets

    def _passes_matrix(self, mutant: Mutant | None, dtype: str, isa: str | None) -> bool:
        cases = [case for case in self.evidence.cases(dtype, isa is None) if not case.refusal]
        with self._targets(self.evidence.subject, mutant, dtype, isa) as targets:
            check = self.evidence.golden(targets).check
            return not any(map(check, sorted(cases, key=lambda case: case.size)))

    def _passes_modules(self, mutant: Mutant | None, dtype: str, isa: str | None) -> bool:
        """The operator's own kernel may never ask of a module all that its contract allows."""
        if not self.evidence.subject.modules:
            return True
        own = self.evidence.modules
        subject, design = own.subject, own.subject.design
        staged = replace(self.evidence.subject, generated=own.generated, builds=dict(own.stages))
        with self._targets(staged, mutant, dtype, isa) as targets:
            stages = [Stages(design, target) for target in targets if not target.large_only]
            try:
                return all(
                    error.is_small
                    for case in subject.cases
                    if case.dtype == dtype
                    for values in [subject.extended(case.values, design.modules, case)]
                    for module in design.modules
                    for _, errors in kernel_check.own_errors(subject, module, values, case, stages)
                    for error in errors.values()
                )
            except CrashError:
                return False

    def survives(self, mutant: Mutant | None, on_cuda: bool) -> bool | None:
        """None if it does not compile. Most die in the first build, which spares the rest."""
        isas: Sequence[str | None] = [None] if on_cuda else self.isas
        dtypes = self.contract.cuda_dtypes if on_cuda else self.contract.dtypes
        try:
            return all(
                self._passes_matrix(mutant, dtype, isa)
                and (dtype != dtypes[0] or self._passes_modules(mutant, dtype, isa))
                for dtype in dtypes
                for isa in isas
            )
        except CompileError:
            return None


def _compiled(sources: list[str]) -> list[str]:
    kernels = [path for path in sources if path.endswith((".c", ".cu"))]
    return list(dict.fromkeys(path for kernel in kernels for path in included_by(kernel, sources)))


def try_mutants(evidence: Evidence) -> Outcome:
    subject, trials = evidence.subject, Trials(evidence)
    marks = {key for key, reason in evidence.contract.equivalent_mutants.items() if reason.strip()}
    on_cpu, on_gpu = map(_compiled, (subject.cpu_sources, subject.cuda_sources))
    sources = {"cpu": on_cpu, "cuda": [path for path in on_gpu if path not in on_cpu]}
    planted = {
        device: [m for p in paths for m in mutants_of(p, Path(p).read_text(errors="replace"))]
        for device, paths in sources.items()
    }
    sample = [
        (m, device == "cuda")
        for device, own in planted.items()
        for m in sorted(own, key=lambda m: m.rank)[: MOST_MUTANTS[device]]
    ]
    tried = [(mutant, on_cuda) for mutant, on_cuda in sample if not mutant.keys & marks]
    # The unchanged kernels go through the same steps, or a broken set-up would kill every mutant.
    controls = [(None, on_cuda) for on_cuda in sorted({on_cuda for _, on_cuda in tried})]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        survived = list(pool.map(lambda trial: trials.survives(*trial), [*controls, *tried]))
    if not all(survived[: len(controls)]):
        raise NoEvidenceError(
            "the unchanged kernel fails where its mutants are tried", "mend the EXEC findings first"
        )
    survived = survived[len(controls) :]
    keys = {key for own in planted.values() for mutant in own for key in mutant.keys}
    survivors = [mutant for (mutant, _), lives in zip(tried, survived, strict=True) if lives]
    return Outcome(
        planted=sum(map(len, planted.values())),
        killed=survived.count(False),
        excused=len(sample) - len(tried),
        survivors=sorted(survivors, key=lambda mutant: (mutant.path, mutant.line)),
        stale=sorted(evidence.contract.equivalent_mutants.keys() - keys),
    )
