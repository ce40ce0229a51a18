"""From a failing case of the matrix to a GAP."""

from collections.abc import Collection

from opwright.testing.report import Fault, Report
from tools.gate.evidence import Evidence, NoEvidenceError
from tools.gate.rules.verdicts import Verdict, gap
from tools.workspace import BAZEL, GPU_FLAG

_TESTS = {
    "native": "golden_test",
    "sanitized": "sanitized_test",
    "emulated": "cuda_emulated_test",
    "gpu": "cuda_test",
}


def failure(
    evidence: Evidence, variant: str, faults: Collection[Fault] = tuple(Fault)
) -> Verdict | None:
    """The GAP for the smallest failing case of those kinds, or for a case that was skipped."""
    return _failure_in(evidence, evidence.report(variant), variant, _TESTS[variant], faults)


def large_failure(evidence: Evidence, variant: str) -> Verdict | None:
    report = evidence.large_report(variant).reports[variant]
    test = "cuda_test" if variant == "gpu" else "large_test"
    return _failure_in(evidence, report, variant, test, tuple(Fault))


def _failure_in(
    evidence: Evidence, report: Report, variant: str, test: str, faults: Collection[Fault]
) -> Verdict | None:
    contract = evidence.contract
    flag = f"{GPU_FLAG} " * (variant == "gpu")
    command = f"{BAZEL} test {flag}{contract.target(test)}"
    if failures := [failure for failure in report.failures if failure.fault in faults]:
        failure = min(failures, key=lambda failure: failure.case.size)
        on_cuda = variant in ("emulated", "gpu") and not contract.shares_kernel
        source = contract.file("kernel.cu" if on_cuda else "kernel.c")
        message = f"it {failure.fault.value} ({failure.target}): {failure.detail}"
        return gap(
            message,
            f"mend {source} until this passes: {command} "
            f"--test_env=OPWRIGHT_CASE={failure.case.id}",
        )
    if report.skipped:
        return gap(
            f"{len(report.skipped)} cases were skipped for lack of memory, such as "
            f"{report.skipped[0]}",
            f"run `{command}` with more free",
        )
    return None


def expect_passing(evidence: Evidence, what: str) -> None:
    if evidence.report("native").failures:
        raise NoEvidenceError(
            f"{what} cannot be judged while the matrix fails", "mend the EXEC findings first"
        )
