"""COV, EXEC, CUDA, MUT and NVTX: what the kernels do when they run."""

import itertools
import json
import math
import statistics
from collections.abc import Collection
from pathlib import Path

from opwright.contract.dtypes import DTYPES
from opwright.testing.numerics import FLOAT_FORMATS
from opwright.testing.report import Fault
from opwright.testing.runner import CrashError, Runner
from tools.gate.coverage import line_counts
from tools.gate.evidence import Evidence, NoEvidenceError
from tools.gate.findings import GAP, REQUIRES_GPU
from tools.gate.mutation import try_mutants
from tools.gate.rules.verdicts import Rule, Verdict, apply, gap, not_applicable, passed, without_gpu
from tools.workspace import BAZEL, GPU_FLAG

WIDEST_TOLERANCE = 4  # times the worst error measured
_TESTS = {
    "native": "golden_test",
    "sanitized": "sanitized_test",
    "emulated": "cuda_emulated_test",
    "gpu": "cuda_test",
}
_RESULT_FAULTS = (Fault.CRASH, Fault.WRONG, Fault.OVERRUN, Fault.VARIES, Fault.REFUSED)


def _failure(
    evidence: Evidence, variant: str, faults: Collection[Fault] = tuple(Fault)
) -> Verdict | None:
    """The GAP for the smallest failing case of those kinds, or for a case that was skipped."""
    contract, report = evidence.contract, evidence.report(variant)
    flag = f"{GPU_FLAG} " * (variant == "gpu")
    command = f"{BAZEL} test {flag}{contract.target(_TESTS[variant])}"
    if failures := [failure for failure in report.failures if failure.fault in faults]:
        failure = min(failures, key=lambda failure: failure.case.size)
        on_cuda = variant in ("emulated", "gpu") and contract.kind != "elementwise"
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


def _expect_passing(evidence: Evidence, what: str) -> None:
    if evidence.report("native").failures:
        raise NoEvidenceError(
            f"{what} cannot be judged while the matrix fails", "mend the EXEC findings first"
        )


def _variants(evidence: Evidence) -> Verdict:
    contract, report = evidence.contract, evidence.report("native")
    wanted: list[tuple[str, object]] = [("dtype", dtype) for dtype in contract.dtypes]
    wanted += [(param.name, choice) for param in contract.options for choice in param.choices]
    images = itertools.product(contract.dtypes, contract.layouts, contract.channels)
    wanted += [("image", image) for image in images if image[1] != "HW" or image[2] == 1]
    wanted += [("list", dtype) for dtype in contract.dtypes if contract.kind == "image"]
    if missing := [
        f"{field} {value}" for field, value in wanted if not report.variants[field, value]
    ]:
        _expect_passing(evidence, "coverage")
        fix = (
            f"make `arguments` or `samples` in {evidence.subject.reference} reach them, or "
            "declare less"
        )
        return gap(f"never compared: {', '.join(missing[:8])}", fix)
    return passed(f"{len(wanted)} declared variants, in {report.compared} cases")


def _tolerance(evidence: Evidence) -> Verdict:
    contract, ulps = evidence.contract, evidence.contract.tolerance.ulps
    if not ulps:
        return passed("bit-exact")
    _expect_passing(evidence, "the tolerance")
    variants = [name for name in ("native", "emulated") if name in evidence.subject.builds]
    reports = list(map(evidence.report, variants))
    worst = {dtype: max(report.worst.get(dtype, 0) for report in reports) for dtype in ulps}
    measured = ", ".join(
        f"{dtype} {worst[dtype]:.2f} of {limit:g}" for dtype, limit in ulps.items()
    )
    for dtype in ulps:
        # However large the error measured, half of the bits must be right.
        ceiling = 2 ** (FLOAT_FORMATS.get(dtype, [DTYPES[dtype].bits])[0] / 2)
        if (slack := statistics.median(reports[0].slack.get(dtype, [0]))) > ceiling:
            message = f"the tolerance and `magnitude` allow {slack:.3g} ULP of the largest result"
            fix = (
                f"make {contract.file('kernel.c')} accurate to {ceiling:.0f} ULP, and allow no more"
            )
            return gap(f"{message} in {dtype}, which is over half of its bits", fix)
    if wide := [dtype for dtype, limit in ulps.items() if limit > WIDEST_TOLERANCE * worst[dtype]]:
        limits = [
            f"{d} {math.ceil(200 * worst[d]) / 100:g}"
            if worst[d]
            else f"none for {d}, which is exact"
            for d in wide
        ]
        message = (
            f"the tolerance is over {WIDEST_TOLERANCE} times the error measured: {measured} ULP"
        )
        return gap(message, f"in {contract.build_file}, set the ulps to {', '.join(limits)}")
    return passed(f"worst errors: {measured} ULP")


def _layouts(evidence: Evidence) -> Verdict:
    if not any(
        {planar, planar.replace("CHW", "HWC")} <= set(evidence.contract.layouts)
        for planar in ("CHW", "NCHW")
    ):
        return not_applicable("it does not have both a planar and an interleaved layout")
    if found := _failure(evidence, "native", [Fault.LAYOUT]):
        return found
    _expect_passing(evidence, "planar against interleaved")
    return passed("planar results equal interleaved ones, bit for bit")


def _refusals(evidence: Evidence) -> Verdict:
    count = evidence.report("native").refused
    if found := _failure(evidence, "native", [Fault.NOT_REFUSED]):
        return found
    if not count:
        _expect_passing(evidence, "the refusals")
        return gap(
            "no undeclared call was tried",
            f"make `arguments` in {evidence.subject.reference} meet `requires`",
        )
    return passed(f"{count} undeclared calls were refused, each naming its argument")


def _benchmarked(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    timed = {dtype for case in contract.bench for dtype in case.dtypes}
    if missing := [dtype for dtype in contract.dtypes if dtype not in timed]:
        fix = f'in {contract.build_file}, add a `bench` case without "dtypes"'
        return gap(f"no benchmark has {', '.join(missing)}", fix)
    return passed("every dtype has a benchmark")


def _lines(evidence: Evidence) -> Verdict:
    _expect_passing(evidence, "line coverage")
    counts = line_counts(evidence)
    if unrun := [f"{path}:{line}" for (path, line), count in counts.items() if not count]:
        fix = f"add `samples` to {evidence.subject.reference} that reach them, or remove them"
        return gap(f"by gcov, these lines never ran: {', '.join(unrun[:20])}", fix)
    if not counts:
        return gap(
            "gcov found no line of the kernel",
            f"put the math in {evidence.contract.file('kernel.c')}",
        )
    return passed(f"by gcov, all {len(counts)} lines of the kernel ran")


def _c(evidence: Evidence) -> Verdict:
    return _failure(evidence, "native", _RESULT_FAULTS) or passed(
        f"{evidence.report('native').compared} cases, on every ISA of this machine"
    )


def _sanitizers(evidence: Evidence) -> Verdict:
    return _failure(evidence, "sanitized", [Fault.CRASH, Fault.OVERRUN, Fault.WRONG]) or passed(
        "ASan and UBSan are clean"
    )


def _inputs(evidence: Evidence) -> Verdict:
    return _failure(evidence, "native", [Fault.INPUT_CHANGED]) or passed(
        "no call that returned had changed an input"
    )


def _emulated(evidence: Evidence) -> Verdict:
    if not evidence.contract.cuda_dtypes:
        return not_applicable(f"there is no CUDA kernel: {evidence.contract.no_cuda}")
    return _failure(evidence, "emulated") or passed(
        f"{evidence.report('emulated').compared} cases, emulated in three orders"
    )


def _gpu(evidence: Evidence) -> Verdict:
    if verdict := without_gpu(evidence, "the matrix was emulated only"):
        return verdict
    try:
        Runner(evidence.contract, evidence.build("gpu")).close()
    except CrashError as error:
        message = f"{REQUIRES_GPU} the matrix did not start: {str(error).splitlines()[-1]}"
        return gap(message, "run this gate on a machine with a GPU and nvcc")
    return _failure(evidence, "gpu") or passed(
        f"{evidence.report('gpu').compared} cases, on a side stream and in a graph"
    )


def _spills(evidence: Evidence) -> Verdict:
    contract, logs = evidence.contract, evidence.subject.nvcc_logs
    if not contract.cuda_dtypes:
        return not_applicable(f"there is no CUDA kernel: {contract.no_cuda}")
    if not logs:
        return not_applicable("only a build with the local nvcc reports spills")
    lines = [line for log in logs for line in Path(log).read_text(errors="replace").splitlines()]
    if spills := [line for line in lines if "Registers are spilled" in line]:
        return gap(
            "\n".join(spills[:4]),
            "hold fewer values at once, or give a reason in `allow_spills` in "
            f"{contract.build_file}",
        )
    return passed("nvcc spills no register that the contract does not allow")


def _python(evidence: Evidence) -> Verdict:
    errors = {name: error for name, error in evidence.python.errors.items() if name != "gradients"}
    for check, error in errors.items():
        if error:
            return gap(f"{check}: {error}", f"mend what `{evidence.test('py_test')}` reports")
    return passed(", ".join(errors))


def _gradients(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    if error := evidence.python.errors["gradients"]:
        culprit = contract.backward or "it"
        return gap(error, f"mend {culprit} until `{evidence.test('py_test')}` passes")
    if not contract.backward:
        return not_applicable(
            "the contract names no backward operator, and asking for a gradient is an error"
        )
    return passed("they equal the slopes of the reference")


def _mutants(evidence: Evidence) -> Verdict:
    if not evidence.mutate:
        return not_applicable("mutants are tried only with --run")
    _expect_passing(evidence, "mutants")
    outcome, build_file = try_mutants(evidence), evidence.contract.build_file
    if outcome.survivors:
        diffs = "\n".join(mutant.diff() for mutant in outcome.survivors)
        marks = "\n".join(f'  {json.dumps(mutant.key)}: "why",' for mutant in outcome.survivors)
        fix = (
            f"add `samples` to {evidence.subject.reference} that tell them apart. Any that cannot "
            f"change a result goes in `equivalent_mutants` in {build_file}:\n{marks}"
        )
        return gap(f"{len(outcome.survivors)} planted faults passed every test:\n{diffs}", fix)
    if outcome.stale:
        return gap(
            f"there is no such mutant: {outcome.stale[0]}",
            f"remove it from `equivalent_mutants` in {build_file}",
        )
    if not outcome.killed:
        return gap(
            "no planted fault was caught",
            f"put the math in {evidence.contract.file('kernel.c')}, and mark fewer as equivalent",
        )
    return passed(
        f"{outcome.killed} killed and {outcome.excused} marked equivalent, sampled from "
        f"{outcome.planted}"
    )


def expected_ranges(name: str) -> list[str]:
    return [f"+opwright.ops.{name}", f"+opwright_{name}", f"+opwright_{name}:kernel", "-", "-", "-"]


def _ranges(evidence: Evidence) -> Verdict:
    wanted, recorded = expected_ranges(evidence.contract.name), evidence.python.ranges
    if "\n".join(wanted) not in "\n".join(recorded) or 2 * recorded.count("-") != len(recorded):
        fix = "remove any range that the kernel opens or closes without its pair"
        return gap(
            f"expected the ranges {wanted}, each closed; the first recorded are {recorded[:8]}", fix
        )
    return passed("a profiler sees the Python call, the C entry point and the kernel")


RULES: dict[str, Rule] = {
    "COV-variants": _variants,
    "COV-tolerance": _tolerance,
    "COV-layouts": _layouts,
    "COV-refusals": _refusals,
    "COV-benchmarks": _benchmarked,
    "COV-lines": _lines,
    "EXEC-c": _c,
    "EXEC-sanitizers": _sanitizers,
    "EXEC-inputs": _inputs,
    "EXEC-emulated": _emulated,
    "EXEC-gpu": _gpu,
    "CUDA-spills": _spills,
    "EXEC-python": _python,
    "EXEC-gradients": _gradients,
    "MUT-survivors": _mutants,
    "NVTX-ranges": _ranges,
}


def failing(evidence: Evidence, before: dict[str, Rule]) -> list[str]:
    """Which have a GAP, of the rules `before` and the EXEC rules."""
    rules = before | {name: rule for name, rule in RULES.items() if name.startswith("EXEC")}
    return [name for name, rule in rules.items() if apply(name, rule, evidence).verdict == GAP]
