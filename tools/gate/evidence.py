"""What the gate runs. Each thing is run once, when the first rule asks for it."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from opwright import registry
from opwright.contract import Contract
from opwright.testing import large, matrix
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case
from opwright.testing.golden import Answer, Golden
from opwright.testing.large_run import LargeReport, run_large
from opwright.testing.oracle import Oracle, unavailable
from opwright.testing.recipe import Recipe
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
    """Ranges are as nvtx_recorder.c logs them."""

    errors: dict[str, str | None]  # of each check of opwright.testing.bindings
    ranges: list[str]  # of those checks
    profile_error: str | None  # of the benchmark's profiling loop
    profile_ranges: list[str]


class _KeepingBuilder(CaseBuilder):
    """Every build gets mostly the same cases, so each is drawn once."""

    def __init__(self, contract: Contract, oracle: Oracle) -> None:
        super().__init__(contract, oracle)
        self._kept: dict[str, Case] = {}

    def build(
        self, recipe: Recipe, fixed: Mapping[str, Any] | None = None, suffix: str = ""
    ) -> Case:
        if (name := recipe.id + suffix) not in self._kept:
            self._kept[name] = super().build(recipe, fixed, suffix)
        return self._kept[name]


@dataclass
class Evidence:
    subject: Subject
    device: str = "cpu"
    mutate: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)  # for all that is run
    _answers: dict[str, Answer] = field(default_factory=dict)
    _done: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.contract = self.subject.contract
        # The build that stands for the operator, where a rule asks for the "native" one.
        self.primary = "emulated" if self.contract.no_cpu else "native"

    def once(self, name: object, action: Callable[[], T]) -> T:
        if name not in self._done:
            self._done[name] = action()
        return self._done[name]

    def test(self, suffix: str) -> str:
        """The command that runs one of the operator's tests."""
        return f"{BAZEL} test {self.contract.target(suffix)}"

    @contextmanager
    def _blaming_the_reference(self, test: str = "golden_test") -> Iterator[None]:
        try:
            yield
        except NoEvidenceError:
            raise
        except Exception as error:
            fix = f"mend {self.subject.reference}; `{self.test(test)}` shows the traceback"
            message = f"the matrix could not be run: {type(error).__name__}: {error}"
            raise NoEvidenceError(message, fix) from error

    @cached_property
    def oracle(self) -> Oracle:
        if reason := unavailable(self.contract):
            fix = f"pin it in {_PINS}, or correct `oracles`"
            raise NoEvidenceError(f"nothing was compared: {reason}", fix)
        with self._blaming_the_reference():
            return Oracle(self.contract, self.subject.build("native"))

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

    @cached_property
    def _builder(self) -> CaseBuilder:
        return _KeepingBuilder(self.contract, self.oracle)

    def cases(self, dtype: str, on_cuda: bool = False) -> list[Case]:
        with self._blaming_the_reference():
            drawn = matrix.cases(self._builder, dtype, on_cuda)
            return self.once((dtype, on_cuda), lambda: list(drawn))

    def golden(self, targets: Sequence[Target]) -> Golden:
        return Golden(self.oracle, targets, self._answers)

    def run_matrix(self, build: Build) -> Report:
        with self._blaming_the_reference(), open_targets(self.contract, [build]) as targets:
            golden = self.golden(targets)
            for dtype in golden.dtypes:
                golden.run(self.cases(dtype, build.on_cuda))
        return golden.report

    def report(self, variant: str) -> Report:
        variant = self.primary if variant == "native" else variant
        return self.once(variant, lambda: self.run_matrix(self.build(variant)))

    def benchmark_cases(self) -> Iterator[Case]:
        return (trial.build() for trial in large.benchmarks(self._large_builder, whole=False))

    @cached_property
    def _large_builder(self) -> CaseBuilder:
        return CaseBuilder(self.contract, self.oracle)

    def large_report(self, variant: str) -> LargeReport:
        """One run serves all builds on the CPU. With --run, it takes every large case."""
        built = [
            name for name in ("native", "sanitized", "emulated") if name in self.subject.builds
        ]
        names = (
            ("gpu",)
            if variant == "gpu"
            else ("emulated",)
            if self.contract.no_cpu
            else tuple(built)
        )
        whole = self.mutate or variant == "gpu"

        def run() -> LargeReport:
            with self._blaming_the_reference("large_test"):
                trials = large.trials(self._large_builder, whole)
                return run_large(self.oracle, trials, {n: self.build(n) for n in names}, whole)

        return self.once(names, run)

    @cached_property
    def python(self) -> PythonRun:
        """It runs apart, since a kernel may crash."""
        with tempfile.NamedTemporaryFile("r") as log:
            recorder = {
                "NVTX_INJECTION64_PATH": os.path.abspath(self.subject.nvtx_recorder),
                "OPWRIGHT_NVTX_LOG": log.name,
            }
            environment = {**os.environ, **self.environment, **recorder}
            done = subprocess.run(
                [sys.executable, "-m", "tools.gate.in_torch", self.contract.name],
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode:
                last = "".join((done.stderr + done.stdout).strip().splitlines()[-1:])[:300]
                fix = f"mend what `{self.test('py_test')}` reports"
                raise NoEvidenceError(
                    f"the calls from Python ended with status {done.returncode}: {last}", fix
                )
            return PythonRun(*json.loads(done.stdout.splitlines()[-1]))

    def symbols(self, *flags: str) -> list[str]:
        library = Path(self.subject.build("native"), "cpu.so")
        listing = subprocess.run(
            ["nm", "--just-symbols", *flags, library], capture_output=True, text=True, check=True
        )
        return [symbol.partition("@")[0] for symbol in listing.stdout.split()]
