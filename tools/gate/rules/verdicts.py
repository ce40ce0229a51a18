"""What a rule is, and how it answers."""

import re
from collections.abc import Callable
from typing import TypeVar

from opwright.findings import GAP, NOT_APPLICABLE, PASS, Finding
from tools.gate.evidence import Evidence, NoEvidenceError
from tools.gate.findings import REQUIRES_GPU

T = TypeVar("T")
Verdict = tuple[str, str, str]  # the verdict, the message and the fix
Rule = Callable[[Evidence], Verdict]
_NEED_THE_CPU = {
    *("COV-lines", "EXEC-c", "EXEC-sanitizers", "EXEC-callers", "EXEC-python", "EXEC-gradients"),
    *(
        "NVTX-ranges",
        "BEN-baselined",
        "BEN-calibrated",
        "BEN-quiet",
        "RDY-baseline",
        "RDY-profiler",
    ),
}


def passed(message: str) -> Verdict:
    return PASS, message, ""


def gap(message: str, fix: str) -> Verdict:
    return GAP, message, fix


def not_applicable(message: str) -> Verdict:
    return NOT_APPLICABLE, message, ""


def without_gpu(evidence: Evidence, what: str) -> Verdict | None:
    """The verdict of a rule that needs a GPU, unless the GPU was asked for."""
    if not evidence.contract.cuda_dtypes:
        return not_applicable(f"there is no CUDA kernel: {evidence.contract.no_cuda}")
    return not_applicable(f"{REQUIRES_GPU} {what}") if evidence.device == "cpu" else None


def for_devices(evidence: Evidence, rules: dict[str, Rule]) -> dict[str, Rule]:
    """The rules, with those that cannot judge a CUDA-only operator saying so."""
    if not (reason := evidence.contract.no_cpu):
        return rules
    absent = not_applicable(f"there is no CPU kernel: {reason}")
    return {
        name: (lambda _: absent) if name in _NEED_THE_CPU else rule for name, rule in rules.items()
    }


def apply(name: str, rule: Callable[[T], Verdict], judged: T) -> Finding:
    try:
        verdict, message, fix = rule(judged)
    except NoEvidenceError as error:
        verdict, message, fix = gap(str(error), error.fix)
    # Addresses and process ids in a sanitizer's report would make two runs differ.
    return Finding(
        name, verdict, re.sub(r"0x[0-9a-f]{9,}", "0x...", re.sub(r"==\d+==", "", message)), fix
    )
