"""`opwright selftest`: the golden matrix, on the installed libraries."""

import importlib
import inspect
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from opwright import registry
from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES
from opwright.testing.case import as_tuple
from opwright.testing.golden import Golden
from opwright.testing.oracle import GuardedOracle, Oracle, OracleError, unavailable
from opwright.testing.runner import Build, CrashError
from opwright.testing.targets import open_targets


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


def _say(tally: Counter[str], verdict: str, text: str) -> None:
    """`verdict` is "passed", "failed" or "skipped"."""
    print(verdict[:4].upper(), text)
    tally[verdict] += 1


def _has_torch_with_cuda() -> bool:
    try:
        return bool(importlib.import_module("torch").cuda.is_available())
    except Exception:  # it is absent, or broken
        return False


def _check_torch_stream(entry: registry.Entry, tally: Counter[str]) -> None:
    if not _has_torch_with_cuda():
        _say(tally, "skipped", f"{entry.name} in a torch CUDA graph: there is no torch with CUDA")
        return
    from opwright.testing.bindings import Subject, check_cuda_graph

    try:
        check_cuda_graph(Subject(entry, "cuda"))
    except (AssertionError, RuntimeError) as error:
        _say(tally, "failed", f"{entry.name} in a torch CUDA graph: {error}")
    else:
        _say(tally, "passed", f"{entry.name} in a torch CUDA graph")


def _compare(oracle: Oracle, build: Build, case_id: str | None, tally: Counter[str]) -> None:
    """Raises OracleError, unless the operator has failed by then."""
    contract, device = oracle.contract, "cuda" if build.on_cuda else "cpu"
    with open_targets(contract, [build]) as targets:
        golden = Golden(oracle, targets)
        try:
            for cases in [[golden.find(case_id)]] if case_id else map(golden.cases, golden.dtypes):
                golden.run(cases)
        except OracleError:
            if not golden.report.failures:
                raise
    report = golden.report
    against = " against the CPU kernel" if isinstance(oracle, _CpuKernel) else ""
    verdict = "failed" if report.failures or not report.compared + report.refused else "passed"
    _say(tally, verdict, f"{contract.key}{against}: {report.summary()}")
    print(f"     on {'; '.join(report.targets)}", flush=True)
    command = f"opwright selftest --device {device} --op {contract.key} --case {{}}"
    for failure in report.failures:
        print(failure.describe(contract, command))
    tally["skipped"] += len(report.skipped)


def _check_build(
    contract: Contract, build: Build, case_id: str | None, tally: Counter[str]
) -> bool:
    """Against the oracle, or on CUDA else against the CPU kernel. False if neither could run."""
    has_stand_in = (
        build.on_cuda
        and not contract.no_cpu
        and all(DTYPES[d].in_numpy for d in contract.cuda_dtypes)
    )
    for kind in [GuardedOracle, _CpuKernel] if has_stand_in else [GuardedOracle]:
        try:
            if kind is GuardedOracle and (reason := unavailable(contract)):
                raise OracleError(reason)
            _compare(kind(contract, build.folder), build, case_id, tally)
            return True
        except OracleError as error:
            against = " against the CPU kernel" * (kind is _CpuKernel)
            _say(tally, "skipped", f"{contract.key}{against}: {error}")
    return False


def _test(entry: registry.Entry, device: str, case_id: str | None, tally: Counter[str]) -> None:
    contract, on_cuda = entry.contract, device == "cuda"
    if not (contract.cuda_dtypes if on_cuda else contract.cpu_dtypes):
        reason = contract.no_cuda if on_cuda else contract.no_cpu
        _say(tally, "skipped", f"{entry.key}: it has no {device.upper()} kernel ({reason})")
        return
    if not entry.has_sources:
        _say(tally, "skipped", f"{entry.key}: its wheel was built without sources")
        return
    if on_cuda and not (entry.folder / "cuda.so").exists():
        raise ValueError("this opwright was built without CUDA; build it where nvcc is installed")
    build = Build(entry.folder, registry.LIBRARIES, on_cuda)
    if _check_build(contract, build, case_id, tally) and on_cuda and not case_id:
        _check_torch_stream(entry, tally)


def selftest(names: list[str] | None, device: str, case_id: str | None) -> int:
    """The exit status. Raises ValueError if the request cannot be carried out."""
    entries = registry.select(names)
    if case_id:
        if len(names or []) != 1:
            raise ValueError("--case needs exactly one --op")
        entries = [entry for entry in entries if [entry.key] == names]
    tally: Counter[str] = Counter()
    try:
        for entry in entries:
            _test(entry, device, case_id, tally)
    except CrashError as error:
        raise ValueError(f"the test runner did not start on {device}: {error}") from None
    print(f"{tally['passed']} passed, {tally['failed']} failed, {tally['skipped']} skipped")
    return 1 if tally["failed"] else 0
