"""What the gate runs. Each thing is run once, when the first rule asks for it."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from opwright import registry
from opwright.testing import matrix
from opwright.testing.case import Case
from opwright.testing.compare import Expectation
from opwright.testing.golden import Golden
from opwright.testing.oracle import Oracle, unavailable
from opwright.testing.recipe import CaseBuilder
from opwright.testing.report import Report
from opwright.testing.runner import Build
from opwright.testing.targets import Target, open_targets
from tools.gate.subject import Subject
from tools.modules.built import Built
from tools.workspace import BAZEL, REPOSITORY

T = TypeVar("T")
_PINS = (
    "the `requirements` file that this workspace gives to Opwright's toolchains"
    if REPOSITORY
    else "toolchains/requirements/python.txt"
)


class NoEvidenceError(Exception):
    """Something could not be run. That is a GAP for every rule that needs it, never a pass."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message)
        self.fix = fix


@dataclass(frozen=True)
class PythonRun:
    output: str
    ranges: list[str]  # as nvtx_recorder.c logs them


@dataclass
class Evidence:
    subject: Subject
    device: str = "cpu"
    mutate: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)  # for all that is run
    # Every build gets the same cases, so they are drawn once, and the reference answers once.
    _cases: dict[tuple[str, bool], list[Case]] = field(default_factory=dict)
    _answers: dict[str, list[Expectation]] = field(default_factory=dict)
    _done: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.contract = self.subject.contract

    def once(self, name: str, action: Callable[[], T]) -> T:
        if name not in self._done:
            self._done[name] = action()
        return self._done[name]

    def _with_reference(self, action: Callable[[], T]) -> T:
        try:
            return action()
        except NoEvidenceError:
            raise
        except Exception as error:
            fix = (
                f"mend {self.subject.reference}; `{BAZEL} test "
                f"{self.contract.target('golden_test')}` shows the traceback"
            )
            raise NoEvidenceError(
                f"the matrix could not be run: {type(error).__name__}: {error}", fix
            ) from error

    @cached_property
    def oracle(self) -> Oracle:
        if reason := unavailable(self.contract):
            raise NoEvidenceError(
                f"nothing was compared: {reason}",
                f"pin it in {_PINS}, or correct `oracles`",
            )
        return self._with_reference(lambda: Oracle(self.contract, self.subject.build("native")))

    @cached_property
    def modules(self) -> Built:
        """Of an operator in modules."""
        assert self.subject.modules
        return Built(**self.subject.modules)

    def build(self, variant: str) -> Build:
        if variant == "gpu":
            return Build(
                self.subject.build("python"), registry.LIBRARIES, True, environment=self.environment
            )
        folder = self.subject.build(variant)
        return Build(folder, folder, variant == "emulated", environment=self.environment)

    def cases(self, dtype: str, on_cuda: bool = False) -> list[Case]:
        if (dtype, on_cuda) not in self._cases:
            builder = CaseBuilder(self.contract, self.oracle)
            self._cases[dtype, on_cuda] = list(matrix.cases(builder, dtype, on_cuda))
        return self._cases[dtype, on_cuda]

    def golden(self, targets: Sequence[Target]) -> Golden:
        return Golden(self.oracle, targets, self._answers)

    def run_matrix(self, build: Build) -> Report:
        def run() -> Report:
            with open_targets(self.contract, [build]) as targets:
                golden = self.golden(targets)
                for dtype in golden.dtypes:
                    golden.run(self.cases(dtype, build.on_cuda))
            return golden.report

        return self._with_reference(run)

    def report(self, variant: str) -> Report:
        return self.once(variant, lambda: self.run_matrix(self.build(variant)))

    def python(self, *arguments: str) -> PythonRun:
        """Runs a module apart, since a kernel may crash, and records its ranges."""
        with tempfile.NamedTemporaryFile("r") as log:
            recorder = {
                "NVTX_INJECTION64_PATH": os.path.abspath(self.subject.nvtx_recorder),
                "OPWRIGHT_NVTX_LOG": log.name,
            }
            environment = {**os.environ, **self.environment, **recorder}
            done = subprocess.run(
                [sys.executable, "-m", *arguments],
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode:
                last = "".join((done.stderr + done.stdout).strip().splitlines()[-1:])[:300]
                fix = f"mend what `{BAZEL} test {self.contract.target('py_test')}` reports"
                raise NoEvidenceError(
                    f"`python -m {' '.join(arguments)}` ended with status {done.returncode}: "
                    f"{last}",
                    fix,
                )
            return PythonRun(done.stdout, log.read().splitlines())

    @cached_property
    def bindings(self) -> tuple[dict[str, str | None], list[str]]:
        """The error of each check of opwright.testing.bindings, and the ranges of them all."""
        run = self.python("opwright.testing.bindings", self.contract.name)
        return json.loads(run.output.splitlines()[-1]), run.ranges

    def symbols(self, *flags: str) -> list[str]:
        library = Path(self.subject.build("native"), "cpu.so")
        listing = subprocess.run(
            ["nm", "--just-symbols", *flags, library], capture_output=True, text=True, check=True
        )
        return [symbol.partition("@")[0] for symbol in listing.stdout.split()]
