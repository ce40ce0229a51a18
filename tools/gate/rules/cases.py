"""COV: whether the cases test all that the contract declares."""

import itertools
import statistics

from opwright.contract.dtypes import DTYPES
from opwright.testing.numerics import FLOAT_FORMATS
from opwright.testing.report import Fault
from tools.gate.effects import unnoticed
from tools.gate.evidence import Evidence
from tools.gate.rules.failures import expect_passing, failure
from tools.gate.rules.verdicts import Rule, Verdict, gap, not_applicable, passed

WIDEST_TOLERANCE = 4  # times the worst error measured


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
        expect_passing(evidence, "coverage")
        fix = (
            f"make `arguments` or `samples` in {evidence.subject.reference} reach them, or "
            "declare less"
        )
        return gap(f"never compared: {', '.join(missing[:8])}", fix)
    return passed(f"{len(wanted)} declared variants, in {report.compared} cases")


def _scalars(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    params = [p for p in contract.attributes if p.name != "layout" or contract.kind != "image"]
    if not params:
        return not_applicable("it has no scalar argument")
    expect_passing(evidence, "the scalar arguments")
    cases = [
        case
        for dtype in contract.dtypes
        for case in evidence.cases(dtype)
        if not (case.refusal or case.rest) and any(all(out.shape) for out in case.outputs)
    ]
    judged = [param for param in params if param.name not in contract.no_effect]
    if constants := list(filter(None, (unnoticed(evidence.oracle, p, cases) for p in judged))):
        fix = (
            f"make {evidence.subject.reference} use it, and let `arguments` there give it values "
            f"that matter. If it never changes a result, say why in `no_effect` in "
            f"{contract.build_file}"
        )
        return gap(f"no case fails a kernel that assumes {', or '.join(constants)}", fix)
    said = [f"cases show that {', '.join(p.name for p in judged)} matter"] * bool(judged)
    said += [f"{name} has no effect: {why}" for name, why in contract.no_effect.items()]
    return passed("; ".join(said))


def _tolerance(evidence: Evidence) -> Verdict:
    contract, ulps = evidence.contract, evidence.contract.tolerance.ulps
    if not ulps:
        return passed("bit-exact")
    expect_passing(evidence, "the tolerance")
    variants = [name for name in ("native", "emulated") if name in evidence.subject.builds]
    reports = list(map(evidence.report, variants))
    reports += evidence.large_report("native").reports.values()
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
            f"{d} {2 * worst[d]:.3g}" if worst[d] else f"none for {d}, which is exact" for d in wide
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
    if found := failure(evidence, "native", [Fault.LAYOUT]):
        return found
    expect_passing(evidence, "planar against interleaved")
    return passed("planar results equal interleaved ones, bit for bit")


def _refusals(evidence: Evidence) -> Verdict:
    count = evidence.report("native").refused
    if found := failure(evidence, "native", [Fault.NOT_REFUSED]):
        return found
    if not count:
        expect_passing(evidence, "the refusals")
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


RULES: dict[str, Rule] = {
    "COV-variants": _variants,
    "COV-scalars": _scalars,
    "COV-tolerance": _tolerance,
    "COV-layouts": _layouts,
    "COV-refusals": _refusals,
    "COV-benchmarks": _benchmarked,
}
