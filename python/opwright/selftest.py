"""`opwright selftest`: the golden matrix, on the installed libraries."""

import importlib.util
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

import opwright
from opwright import registry
from opwright.testing.golden import Golden
from opwright.testing.oracle import Oracle, unavailable
from opwright.testing.runner import Build, CrashError
from opwright.testing.targets import open_targets


class _CpuKernel(Oracle):
    """Stands in for an absent oracle, to show at least that CUDA agrees with the CPU."""

    def exact(self, arguments: Mapping[str, Any], dtype: str) -> tuple[np.ndarray, ...]:
        tensors = {
            p.name: p.dtype_for(dtype)
            for p in self.contract.inputs
            if arguments[p.name] is not None
        }
        stored = {name: arguments[name].astype(kind) for name, kind in tensors.items()}
        results = getattr(opwright.ops, self.contract.name)(**{**arguments, **stored})
        return results if isinstance(results, tuple) else (results,)


def _oracle(entry: registry.Entry, on_cuda: bool, tally: Counter[str]) -> Oracle | None:
    if not (reason := unavailable(entry.contract)):
        return Oracle(entry.contract, entry.folder)
    print(f"SKIP {entry.name}: {reason}")
    tally["skipped"] += 1
    if not on_cuda or "bfloat16" in entry.contract.cuda_dtypes:
        return None
    try:
        return _CpuKernel(entry.contract, entry.folder)
    except ImportError:
        return None


def _check_torch_stream(entry: registry.Entry, tally: Counter[str]) -> None:
    if (
        not importlib.util.find_spec("torch")
        or not importlib.import_module("torch").cuda.is_available()
    ):
        print(f"SKIP {entry.name} in a torch CUDA graph: there is no torch with CUDA")
        tally["skipped"] += 1
        return
    from opwright.testing.bindings import Subject, check_cuda_graph

    try:
        check_cuda_graph(Subject(entry, "cuda"))
    except (AssertionError, RuntimeError) as error:
        print(f"FAIL {entry.name} in a torch CUDA graph: {error}")
        tally["failed"] += 1
    else:
        print(f"PASS {entry.name} in a torch CUDA graph")
        tally["passed"] += 1


def _test(entry: registry.Entry, device: str, case_id: str | None, tally: Counter[str]) -> None:
    contract, on_cuda = entry.contract, device == "cuda"
    if on_cuda and not contract.cuda_dtypes:
        print(f"SKIP {entry.name}: it has no CUDA kernel ({contract.no_cuda})")
        tally["skipped"] += 1
        return
    if on_cuda and not (entry.folder / "cuda.so").exists():
        raise ValueError("this opwright was built without CUDA; build it where nvcc is installed")
    if not (oracle := _oracle(entry, on_cuda, tally)):
        return
    with open_targets(contract, [Build(entry.folder, registry.LIBRARIES, on_cuda)]) as targets:
        golden = Golden(oracle, targets)
        for cases in [[golden.find(case_id)]] if case_id else map(golden.cases, golden.dtypes):
            golden.run(cases)
    report = golden.report
    against = " against the CPU kernel" if isinstance(oracle, _CpuKernel) else ""
    verdict = "failed" if report.failures or not report.compared + report.refused else "passed"
    print(f"{verdict[:4].upper()} {entry.name}{against}: {report.summary()}")
    print(f"     on {'; '.join(report.targets)}", flush=True)
    for failure in report.failures:
        print(
            failure.describe(
                contract, f"opwright selftest --device {device} --op {entry.name} --case {{}}"
            )
        )
    tally[verdict] += 1
    tally["skipped"] += len(report.skipped)
    if on_cuda and not case_id:
        _check_torch_stream(entry, tally)


def selftest(names: list[str] | None, device: str, case_id: str | None) -> int:
    """The exit status. Raises ValueError if the request cannot be carried out."""
    entries = registry.select(names)
    if case_id:
        if len(names or []) != 1:
            raise ValueError("--case needs exactly one --op")
        entries = [entry for entry in entries if [entry.name] == names]
    tally: Counter[str] = Counter()
    try:
        for entry in entries:
            _test(entry, device, case_id, tally)
    except CrashError as error:
        raise ValueError(f"the test runner did not start on {device}: {error}") from None
    print(f"{tally['passed']} passed, {tally['failed']} failed, {tally['skipped']} skipped")
    return 1 if tally["failed"] else 0
