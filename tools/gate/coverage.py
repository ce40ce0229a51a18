"""Which lines of a kernel or an engine the cases run, by gcov."""

import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from opwright.testing.runner import Runner, Settings
from opwright.testing.targets import Target
from tools.gate.evidence import Evidence
from tools.gate.scope import Scope
from tools.gate.workshop import NOT_INLINED, Workshop

_THREADS = 5


@dataclass(frozen=True, order=True)
class Line:
    path: str
    number: int
    function: str = field(compare=False)

    @property
    def keys(self) -> set[str]:
        """What `not_run` can call it: its file, alone or with its function or its text."""
        name, text = Path(self.path).name, Path(self.path).read_text().split("\n")[self.number - 1]
        code = " ".join(text.partition("//")[0].split())
        return {name, f"{name}: {self.function}", f"{name}: {code}"}

    @property
    def only_raises(self) -> bool:
        """Whether it is part of a statement that refuses data, which no case may contain."""
        lines = Path(self.path).read_text().split("\n")[: self.number]
        statement = re.split(r"[;{}]\s*\n", "\n".join(lines))[-1]
        return bool(re.search(r"^\s*ow_raise\(", statement, re.MULTILINE))


Counts = Counter[Line]


def _counts(paths: Collection[str], folder: Path) -> Counts:
    counts: Counts = Counter()
    for notes in sorted(folder.glob("*.gcno")):
        listing = subprocess.run(
            ["gcov", "--json-format", "--stdout", notes],
            cwd=folder,
            capture_output=True,
            check=True,
        )
        for file in json.loads(listing.stdout)["files"]:
            path = os.path.relpath(folder / file["file"], folder)
            for line in file["lines"] if path in paths else ():
                counts[Line(path, line["line_number"], line.get("function_name", ""))] += line[
                    "count"
                ]
    return counts


def line_counts(evidence: Evidence) -> Counts:
    """How often each line of the author's C files ran. The matrix runs only until all have.

    Most lines serve every dtype, so the first comes alone. Last, large cases run on many threads.
    """
    subject, contract = evidence.subject, evidence.contract
    with tempfile.TemporaryDirectory() as temporary:
        workshop = Workshop(subject, Path(temporary), ["-O0", "--coverage"])
        workshop.build_cpu(contract.dtypes)
        stages = [(contract.dtypes[:1], 1), (contract.dtypes[1:], 1), (contract.dtypes, _THREADS)]
        for dtypes, threads in stages:
            with closing(Runner(contract, workshop.like(evidence.build("native")))) as runner:
                target = Target("baseline", runner, Settings(threads=threads), threads > 1)
                golden = evidence.golden([target])
                for dtype in dtypes:
                    golden.run(evidence.cases(dtype))
            if all((counts := _counts(subject.cpu_sources, workshop.folder)).values()):
                break
    return counts


def _engine_runs(scope: Scope) -> Iterator[Counts]:
    """The baseline and the next ISA, which every machine of a family has."""
    flags = ["-O1", *NOT_INLINED, "-fno-early-inlining", "--coverage"]
    for evidence in scope.operators:
        contract, build = evidence.contract, evidence.build("sanitized")
        with closing(Runner(contract, build)) as runner:
            isas = runner.isas[:2]
        for isa in isas:
            with tempfile.TemporaryDirectory() as temporary:
                workshop = Workshop(evidence.subject, Path(temporary), flags, scope.runtime)
                workshop.build_cpu(contract.dtypes, isa)
                workshop.build_runtime(isa)
                cases = [case for dtype in contract.dtypes for case in evidence.cases(dtype)]
                # Their results are for the operator's own gate to judge.
                with closing(Runner(contract, workshop.like(build))) as runner:
                    for case in cases:
                        runner.run(case, Settings(isa))
                        runner.run(case, Settings(isa, _THREADS))
                    for case in evidence.benchmark_cases() if isa == isas[-1] else ():
                        runner.run(case, Settings(isa))
                yield _counts(scope.cpu_files, workshop.folder)


def engine_line_counts(scope: Scope) -> Counts:
    """How often each line ran for any of the engine's operators, in the matrix or a benchmark."""
    counts: Counts = Counter()
    for more in _engine_runs(scope):
        counts.update(more)
    return counts
