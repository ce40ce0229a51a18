"""The code that coverage and mutants judge: an operator's own, or an engine of the runtime."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from tools.gate.evidence import Evidence
from tools.gate.workshop import Runtime


@dataclass(frozen=True)
class Scope:
    cpu_files: Sequence[str]
    cuda_files: Sequence[str]  # those that the CPU does not compile too
    operators: Sequence[Evidence]  # whose cases run it
    equivalent_mutants: Mapping[str, str]
    build_file: str  # where those are listed
    # Of an engine:
    runtime: Runtime | None = None
    not_run: Mapping[str, str] = field(default_factory=dict)

    @property
    def references(self) -> str:
        return " or ".join(evidence.subject.reference for evidence in self.operators)


def included_by(kernel: str, sources: Collection[str]) -> list[str]:
    """The kernel's file, and those of its folder's `sources` that it includes at any depth."""
    reached = [kernel]
    for path in reached:
        names = re.findall(r'#\s*include\s*"([^"]+)"', Path(path).read_text(errors="replace"))
        named = {PurePath(name).name for name in names}
        reached += [p for p in sources if PurePath(p).name in named and p not in reached]
    return reached


def _compiled(sources: list[str]) -> list[str]:
    kernels = [path for path in sources if path.endswith((".c", ".cu"))]
    return list(dict.fromkeys(path for kernel in kernels for path in included_by(kernel, sources)))


def scope_of(evidence: Evidence) -> Scope:
    subject, contract = evidence.subject, evidence.contract
    on_cpu, on_gpu = map(_compiled, (subject.cpu_sources, subject.cuda_sources))
    only_on_gpu = [path for path in on_gpu if path not in on_cpu]
    return Scope(on_cpu, only_on_gpu, [evidence], contract.equivalent_mutants, contract.build_file)
