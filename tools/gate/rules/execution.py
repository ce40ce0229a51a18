"""EXEC, CUDA and NVTX: what the kernels do when they run."""

from pathlib import Path

from opwright.findings import GAP
from opwright.testing import state
from opwright.testing.report import Fault
from opwright.testing.runner import CrashError, Runner
from tools.gate import callers
from tools.gate.evidence import Evidence
from tools.gate.findings import REQUIRES_GPU
from tools.gate.rules import large
from tools.gate.rules.failures import failure
from tools.gate.rules.verdicts import (
    Rule,
    Verdict,
    apply,
    for_devices,
    gap,
    not_applicable,
    passed,
    without_gpu,
)

_RESULT_FAULTS = (Fault.CRASH, Fault.WRONG, Fault.OVERRUN, Fault.VARIES, Fault.REFUSED)


def _c(evidence: Evidence) -> Verdict:
    return failure(evidence, "native", _RESULT_FAULTS) or passed(
        f"{evidence.report('native').compared} cases, on every ISA of this machine"
    )


def _sanitizers(evidence: Evidence) -> Verdict:
    return failure(evidence, "sanitized", [Fault.CRASH, Fault.OVERRUN, Fault.WRONG]) or passed(
        "ASan and UBSan are clean, and the workers of a parallel loop do not race"
    )


def _inputs(evidence: Evidence) -> Verdict:
    return failure(evidence, "native", [Fault.INPUT_CHANGED]) or passed(
        "no call that returned had changed an input"
    )


def _state(evidence: Evidence) -> Verdict:
    subject = evidence.subject
    libraries = [subject.build("native") / name for name in ("cpu.so", "libopwright.so")]
    libraries += [subject.build("emulated") / "cuda.so"] if evidence.contract.cuda_dtypes else []
    headers = sorted(path for folder in subject.includes for path in Path(folder).rglob("*.*"))
    sources = [*map(Path, subject.cpu_sources + subject.cuda_sources), *headers]
    if found := [text for library in libraries for text in state.shared_state(library, sources)]:
        return gap(
            "callers on different threads or streams would share "
            + "; ".join(dict.fromkeys(found)),
            "make a table `const`; take working memory from the stack, `ow_scratch` or "
            "`stream.scratch`; and keep a generator's or a parser's state in a local variable",
        )
    return passed("no writable static variable, and no call to a function with hidden state")


def _callers(evidence: Evidence) -> Verdict:
    outcome = callers.try_callers(evidence)
    if outcome.problem:
        return gap(
            outcome.problem,
            f"keep nothing from one call to the next in {evidence.contract.file('kernel.c')}, not "
            "even in a thread-local variable whose key is an address or a shape",
        )
    if not outcome.pairs:
        return gap("no case gave a result to compare", "mend the other EXEC and COV findings first")
    return passed(f"{outcome.pairs} pairs of calls with different data, at once and in turn")


def _emulated(evidence: Evidence) -> Verdict:
    if not evidence.contract.cuda_dtypes:
        return not_applicable(f"there is no CUDA kernel: {evidence.contract.no_cuda}")
    return failure(evidence, "emulated") or passed(
        f"{evidence.report('emulated').compared} cases, emulated with no data race"
    )


def _gpu(evidence: Evidence) -> Verdict:
    if verdict := without_gpu(evidence, "the matrix was emulated only"):
        return verdict
    try:
        Runner(evidence.contract, evidence.build("gpu")).close()
    except CrashError as error:
        message = f"{REQUIRES_GPU} the matrix did not start: {str(error).splitlines()[-1]}"
        return gap(message, "run this gate on a machine with a GPU and nvcc")
    return failure(evidence, "gpu") or passed(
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
    if not contract.has_gradient:
        return not_applicable(
            "the contract names no backward operator, and asking for a gradient is an error"
        )
    return passed("they equal the slopes of the reference")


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
    "EXEC-c": _c,
    "EXEC-sanitizers": _sanitizers,
    "EXEC-inputs": _inputs,
    "EXEC-state": _state,
    "EXEC-callers": _callers,
    "EXEC-emulated": _emulated,
    "EXEC-gpu": _gpu,
    "CUDA-spills": _spills,
    "EXEC-python": _python,
    "EXEC-gradients": _gradients,
    "NVTX-ranges": _ranges,
}


def failing(evidence: Evidence, before: dict[str, Rule]) -> list[str]:
    """Which have a GAP, of the rules `before` and the EXEC rules."""
    rules = before | {
        name: rule for name, rule in (RULES | large.RULES).items() if name.startswith("EXEC")
    }
    rules = for_devices(evidence, rules)
    return [name for name, rule in rules.items() if apply(name, rule, evidence).verdict == GAP]
