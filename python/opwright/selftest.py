"""`opwright selftest`: the golden matrix, on the installed libraries."""

import importlib
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from opwright import producers, registry
from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES
from opwright.testing.case import Case, as_tuple
from opwright.testing.golden import Golden
from opwright.testing.oracle import GuardedOracle, Oracle, OracleError, unavailable
from opwright.testing.runner import Build, CrashError
from opwright.testing.targets import open_targets

BUILT_WITHOUT_CUDA = "this opwright was built without CUDA; build it where nvcc is installed"

# Which of a dtype's cases to run.
Choice = Callable[[Golden, str], Iterable[Case]]


class _CpuKernel(GuardedOracle):
    """Stands in for an absent oracle, to show at least that CUDA agrees with the CPU."""

    def __init__(self, contract: Contract, folder: Path) -> None:
        super().__init__(contract, folder)
        self._function = registry.find(contract.key).function
        signature = inspect.signature(self.module.reference)

        # `magnitude` may call the reference, as a blur's does on the pixels' absolute values.
        def reference(*args: Any, **kwargs: Any) -> Any:
            given = signature.bind(*args, **kwargs).arguments
            own = {p.name: given[p.name] for p in contract.params if p.name in given}
            return self._function(**own)

        vars(self.module)["reference"] = reference

    def exact(self, arguments: Mapping[str, Any], dtype: str) -> tuple[np.ndarray, ...]:
        given = [p for p in self.contract.inputs if arguments[p.name] is not None]
        stored = {p.name: arguments[p.name].astype(p.dtype_for(dtype)) for p in given}
        return as_tuple(self._function(**{**arguments, **stored}))


class Tally:
    def __init__(self) -> None:
        self.lines: dict[str, list[str]] = defaultdict(list)  # by "passed", "failed" or "skipped"
        self.without_room = 0  # cases

    def say(self, verdict: str, text: str) -> None:
        print(verdict[:4].upper(), text)
        self.lines[verdict].append(text)

    def __str__(self) -> str:
        passed, failed, skipped = (len(self.lines[v]) for v in ("passed", "failed", "skipped"))
        return f"{passed} passed, {failed} failed, {skipped + self.without_room} skipped"


def _has_torch_with_cuda() -> bool:
    try:
        return bool(importlib.import_module("torch").cuda.is_available())
    except Exception:  # it is absent, or broken
        return False


def _check_torch_stream(entry: registry.Entry) -> None:
    if not _has_torch_with_cuda():
        raise producers.UnavailableError("there is no torch with CUDA")
    from opwright.testing.bindings import Subject, check_cuda_graph

    check_cuda_graph(Subject(entry, "cuda"))


def check_libraries(entry: registry.Entry, oracle: Oracle, tally: Tally) -> None:
    """That a call from Python is in order with each library's own work on the GPU."""

    def on_arrays(library: str) -> None:
        with producers.PRODUCERS[library]() as producer:
            producers.check(entry.function, oracle, producer)

    checks = {"in a torch CUDA graph": partial(_check_torch_stream, entry)}
    checks |= {f"on {name} arrays": partial(on_arrays, name) for name in producers.PRODUCERS}
    for how, check in checks.items():
        try:
            check()
        except (producers.UnavailableError, OracleError) as error:
            tally.say("skipped", f"{entry.key} {how}: {error}")
        except Exception as error:  # each library has its own
            tally.say("failed", f"{entry.key} {how}: {type(error).__name__}: {error}")
        else:
            tally.say("passed", f"{entry.key} {how}")


def _compare(oracle: Oracle, build: Build, choose: Choice, tally: Tally) -> None:
    """Raises OracleError, unless the operator has failed by then."""
    contract, device = oracle.contract, "cuda" if build.on_cuda else "cpu"
    with open_targets(contract, [build]) as targets:
        golden = Golden(oracle, targets)
        try:
            for dtype in golden.dtypes:
                golden.run(choose(golden, dtype))
        except OracleError:
            if not golden.report.failures:
                raise
    report = golden.report
    against = " against the CPU kernel" if isinstance(oracle, _CpuKernel) else ""
    verdict = "passed" if report.compared + report.refused else "skipped"
    if report.failures or (verdict == "skipped" and not report.skipped):
        verdict = "failed"
    tally.say(verdict, f"{contract.key}{against}: {report.summary()}")
    print(f"     on {'; '.join(report.targets)}", flush=True)
    command = f"opwright selftest --device {device} --op {contract.key} --case {{}}"
    for failure in report.failures:
        print(failure.describe(contract, command))
    tally.without_room += len(report.skipped)


def _check_build(contract: Contract, build: Build, choose: Choice, tally: Tally) -> Oracle | None:
    """Against the oracle, or on CUDA else against the CPU kernel. Returns the one that ran."""
    has_stand_in = (
        build.on_cuda
        and not contract.no_cpu
        and all(DTYPES[d].in_numpy for d in contract.cuda_dtypes)
    )
    for kind in [GuardedOracle, _CpuKernel] if has_stand_in else [GuardedOracle]:
        try:
            if kind is GuardedOracle and (reason := unavailable(contract)):
                raise OracleError(reason)
            _compare(oracle := kind(contract, build.folder), build, choose, tally)
            return oracle
        except OracleError as error:
            against = " against the CPU kernel" * (kind is _CpuKernel)
            tally.say("skipped", f"{contract.key}{against}: {error}")
    return None


def check_cases(entry: registry.Entry, device: str, choose: Choice, tally: Tally) -> Oracle | None:
    """Returns what the results were compared with, unless the operator was skipped."""
    contract, on_cuda = entry.contract, device == "cuda"
    if not (contract.cuda_dtypes if on_cuda else contract.cpu_dtypes):
        reason = contract.no_cuda if on_cuda else contract.no_cpu
        tally.say("skipped", f"{entry.key}: it has no {device.upper()} kernel ({reason})")
        return None
    if not entry.has_sources:
        tally.say("skipped", f"{entry.key}: its wheel was built without sources")
        return None
    if on_cuda and not (entry.folder / "cuda.so").exists():
        raise ValueError(BUILT_WITHOUT_CUDA)
    return _check_build(contract, Build(entry.folder, registry.LIBRARIES, on_cuda), choose, tally)


def selftest(names: list[str] | None, device: str, case_id: str | None) -> int:
    """The exit status. Raises ValueError if the request cannot be carried out."""

    def choose(golden: Golden, dtype: str) -> Iterable[Case]:
        if not case_id:
            return golden.cases(dtype)
        return [golden.find(case_id)] if dtype == golden.dtypes[0] else []

    entries = registry.select(names)
    if case_id:
        if len(names or []) != 1:
            raise ValueError("--case needs exactly one --op")
        entries = [entry for entry in entries if [entry.key] == names]
    tally = Tally()
    try:
        for entry in entries:
            oracle = check_cases(entry, device, choose, tally)
            if oracle and device == "cuda" and not case_id:
                check_libraries(entry, oracle, tally)
    except CrashError as error:
        raise ValueError(f"the test runner did not start on {device}: {error}") from None
    print(tally)
    return 1 if tally.lines["failed"] else 0
