"""From what was measured and compared to the OPT findings."""

from collections.abc import Collection, Sequence

from opwright.findings import GAP, NOT_APPLICABLE, PASS, Finding
from tools.gate.findings import REQUIRES_GPU
from tools.gate.optimise import cuda
from tools.gate.optimise.effect import FASTER, NOISY, SLOWER, TOLERABLE
from tools.gate.optimise.measure import Measurements, Row
from tools.gate.optimise.report import size

# Any edit moves a stack frame or a table of constants by a few pages.
MEMORY_ALLOWANCE = 32 * 1024
_SHOWN = 8
_APART = "restore it; or commit that change apart, have it reviewed, and give that commit as --base"
_ON_A_GPU = "run this with --device cuda on a machine with a GPU"


def _lines(problems: Sequence[str]) -> str:
    more = [f"and {len(problems) - _SHOWN} more"] * (len(problems) > _SHOWN)
    return "\n".join([*problems[:_SHOWN], *more])


def _count(things: Collection[object], noun: str) -> str:
    return f"{len(things)} {noun}{'s' * (len(things) != 1)}"


def _with(verdict: str, rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.effect and row.effect.verdict == verdict]


def _speedup(row: Row) -> float:
    assert row.effect
    return row.effect.speedup


def kept(rule: str, problems: Sequence[str], otherwise: str) -> Finding:
    """Of something that may not become weaker."""
    return (
        Finding(rule, GAP, _lines(problems), _APART) if problems else Finding(rule, PASS, otherwise)
    )


def gain(
    name: str, devices: Collection[str], sharing: Collection[str], found: Measurements
) -> Finding:
    """`devices` are those on which the operator has changed, and `sharing` who has the change."""
    if not devices:
        return Finding(
            "OPT-gain",
            GAP,
            f"{name} compiles to the base's machine code, so it cannot have gained",
            "change its code, or give --base the revision before the change",
        )
    rows = [row for row in found.rows if row.effect and row.op in sharing]
    if faster := _with(FASTER, rows):
        best = max(faster, key=_speedup)
        most = f"at most {_speedup(best):.2f}x in {best}"
        return Finding("OPT-gain", PASS, f"{len(faster)} of {_count(rows, 'case')} gained, {most}")
    if not rows and "cpu" not in devices and not found.untimed:
        message = f"{REQUIRES_GPU} only the CUDA code of {name} has changed, so nothing was timed"
        return Finding("OPT-gain", GAP, message, _ON_A_GPU)
    if not rows:
        return Finding("OPT-gain", GAP, "no case was timed", "mend the other findings first")
    return Finding(
        "OPT-gain",
        GAP,
        f"none of {_count(rows, 'case')} gained beyond the noise",
        "profile again; if the gain is at other shapes, add them to `bench`",
    )


def loss(found: Measurements) -> Finding:
    timed = [row for row in found.rows if row.effect]
    if slower := sorted(_with(SLOWER, timed), key=_speedup):
        return Finding(
            "OPT-loss",
            GAP,
            _lines([f"{row} takes {1 / _speedup(row):.2f} times as long" for row in slower]),
            "keep the earlier code for those cases",
        )
    if found.untimed:
        message = f"what was not timed may have lost:\n{_lines(found.untimed)}"
        return Finding("OPT-loss", GAP, message, "remove each of those causes")
    if not timed:
        return Finding("OPT-loss", NOT_APPLICABLE, "nothing was timed")
    operators = ", ".join(dict.fromkeys(row.op for row in timed))
    return Finding("OPT-loss", PASS, f"none of {_count(timed, 'case')} lost, in {operators}")


def noise(found: Measurements) -> Finding:
    """Noise is no loss. It is a GAP where it could hide one, or hide the only gain."""
    if not any(row.effect for row in found.rows):
        return Finding("OPT-noise", NOT_APPLICABLE, "nothing was timed")
    noisy = _with(NOISY, found.rows)
    if _with(FASTER, found.rows):
        noisy = [row for row in noisy if row.effect and row.effect.may_lose]
    if not noisy:
        return Finding("OPT-noise", PASS, f"it hides no loss of {TOLERABLE - 1:.0%} or more")
    return Finding(
        "OPT-noise",
        GAP,
        f"there is too much noise to judge {_count(noisy, 'case')}:\n{_lines([*map(str, noisy)])}",
        "run this again on an idle machine, or on fewer threads with OPWRIGHT_NUM_THREADS",
    )


def correct(found: Measurements) -> list[Finding]:
    if not found.tested:
        return [Finding("OPT-correct", NOT_APPLICABLE, "no operator's machine code has changed")]
    message = f"the EXEC rules pass for {', '.join(found.tested)}"
    return found.wrong or [Finding("OPT-correct", PASS, message)]


def _growth(row: Row) -> int:
    return sum(row.memory[1].values()) - sum(row.memory[0].values())


def _grown(row: Row) -> str:
    before, after = row.memory
    kind = max(after, key=lambda kind: after[kind] - before[kind])
    return (
        f"{row} takes {size(_growth(row))} more: {kind} memory is {size(after[kind])}, up from "
        f"{size(before[kind])}"
    )


def memory(found: Measurements) -> Finding:
    if not found.rows:
        return Finding("OPT-memory", NOT_APPLICABLE, "nothing was run")
    rows = sorted(found.rows, key=_growth, reverse=True)
    if grown := [_grown(row) for row in rows if _growth(row) > MEMORY_ALLOWANCE]:
        return Finding(
            "OPT-memory", GAP, _lines(grown), "work in smaller blocks, or reuse a buffer"
        )
    return Finding("OPT-memory", PASS, f"the peak has not grown in any of {_count(rows, 'case')}")


def on_cuda(
    changed: Sequence[str],
    kernels: Sequence[cuda.KernelChange],
    grown: Sequence[str],
    found: Measurements,
) -> list[Finding]:
    """`changed` are the operators whose CUDA code differs, and `grown` says whose statics grew."""
    if not changed:
        return [
            Finding(rule, NOT_APPLICABLE, "no CUDA code has changed")
            for rule in ("OPT-cuda", "OPT-gpu")
        ]
    timed = {row.op for row in found.rows if row.device == "cuda" and row.effect}
    if untimed := [name for name in changed if name not in timed]:
        message = f"{REQUIRES_GPU} the CUDA code of {', '.join(untimed)} was not timed"
        gpu = Finding("OPT-gpu", NOT_APPLICABLE, message)
    else:
        gpu = Finding("OPT-gpu", PASS, f"it was timed on {found.machines['cuda']}")
    # Where there are timings, they say whether more registers were worth it.
    if worse := [*cuda.regressions([k for k in kernels if k.op not in timed]), *grown]:
        fix = f"take no more than before; or {_ON_A_GPU}, whose timings then decide"
        return [Finding("OPT-cuda", GAP, _lines(worse), fix), gpu]
    if not kernels:
        return [Finding("OPT-cuda", NOT_APPLICABLE, "only a build with nvcc has kernels"), gpu]
    differing = [kernel for kernel in kernels if kernel.before != kernel.after]
    share = f"{len(differing)} of {_count(kernels, 'kernel')}"
    message = f"registers, spills or shared memory differ in {share}"
    harm = "; none spills more, or lets fewer blocks run at once" * bool(untimed and differing)
    return [Finding("OPT-cuda", PASS, message + harm), gpu]
