"""SPEC, SCF, IMP and DOC: the contract, the wiring and the author's files."""

import ast
import re
from functools import partial
from pathlib import Path

from opwright.contract.model import PLACEHOLDER, is_written
from tools import catalogue
from tools.gate.evidence import Evidence
from tools.gate.rules.approval import approval
from tools.gate.rules.opinion import second_opinion
from tools.gate.rules.verdicts import Rule, Verdict, gap, not_applicable, passed
from tools.workspace import own_file

# The ways for Python to reach compiled code, and for C to reach an interpreter or another program.
# opwright.testing.images and opwright.testing.tensors are reference code themselves.
_KERNEL_ROUTES = re.compile(
    r"\b(opwright(?!\.testing\.(images|tensors) import )|ctypes|cffi|subprocess)\b"
)
_REFERENCE_ROUTES = re.compile(
    r"_?Py[A-Z_]\w*|system|popen|fork|exec[lv]p?e?|posix_spawnp?|dl(open|sym)|f?open(64|at)?|socket"
)


def _field(field: str, example: str, evidence: Evidence) -> Verdict:
    if is_written(value := getattr(evidence.contract, field)):
        return passed(f"{field}: {value}")
    return gap(f"the contract has no {field}", f"in {evidence.contract.build_file}, set {example}")


def _reference(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    if is_written(contract.waiver) and not contract.reference:
        return passed(f"waiver: {contract.waiver}")
    example = 'reference = "the function or formula", or waiver = "why there is none"'
    return _field("reference", example, evidence)


def _support(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    if not contract.cuda_dtypes and not is_written(contract.no_cuda):
        return gap(
            "CUDA is neither supported nor ruled out",
            f'in {contract.build_file}, list `cuda_dtypes`, or set no_cuda = "why"',
        )
    return passed(
        f"CPU: {', '.join(contract.cpu_dtypes) or contract.no_cpu}; CUDA: "
        f"{', '.join(contract.cuda_dtypes) or contract.no_cuda}"
    )


def _layouts(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    families = {"interleaved": {"HWC", "NHWC"}, "planar": {"CHW", "NCHW"}}
    missing = " or ".join(
        family for family, names in families.items() if not names & set(contract.layouts)
    )
    if not missing:
        return passed(
            f"{', '.join(contract.layouts)}, with {', '.join(map(str, contract.channels))} channels"
        )
    if is_written(contract.no_layouts):
        return not_applicable(f"no {missing} layout: {contract.no_layouts}")
    fix = (
        'add it to `layouts`, or set no_layouts = "why"'
        if contract.kind == "image"
        else 'set no_layouts = "not an image operator"'
    )
    return gap(f"no {missing} layout, and no reason", f"in {contract.build_file}, {fix}")


def _targets(evidence: Evidence) -> Verdict:
    subject, contract = evidence.subject, evidence.contract
    if missing := [name for name, exists in subject.targets.items() if not exists]:
        return gap(
            f"there is no {', '.join(missing)}",
            f"in {contract.build_file}, declare the operator with op_library alone",
        )
    if not Path(subject.peers).exists():
        return gap(
            "the benchmark has no peers",
            f"write {subject.peers}, as {own_file('docs/benchmarks.md')} shows",
        )
    return passed(f"{', '.join(subject.targets)} exist, and the libraries build")


def _catalogue(evidence: Evidence) -> Verdict:
    name = evidence.contract.package.rpartition("/")[2]
    if evidence.subject.release_note is None:
        return gap(
            f"{name} is not in the catalogue",
            f'add "{name}": "its release note" to {catalogue.PATH}',
        )
    return passed(f"{name} is in {catalogue.PATH}")


def _placeholders(evidence: Evidence) -> Verdict:
    subject = evidence.subject
    paths = {
        evidence.contract.build_file,
        *subject.cpu_sources,
        *subject.cuda_sources,
        subject.reference,
        subject.peers,
        *(str(path) for path in Path(subject.reference).parent.glob("module_*") if subject.modules),
    }
    left = [
        f"{path}:{number}"
        for path in sorted(filter(lambda path: Path(path).exists(), paths))
        for number, line in enumerate(Path(path).read_text(errors="replace").splitlines(), 1)
        if PLACEHOLDER in line
    ]
    if left:
        return gap(
            f"{PLACEHOLDER} is left at {', '.join(left)}",
            "write what each one asks for, and remove it",
        )
    return passed(f"no {PLACEHOLDER} is left")


def _reference_is_independent(evidence: Evidence) -> Verdict:
    path = evidence.subject.reference
    fix = f"compute the answer in {path} with NumPy or the cited library alone"
    report = evidence.report("native")
    for file in (Path(path), *Path(path).parent.glob("shared.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom | ast.Attribute) and (
                route := _KERNEL_ROUTES.search(ast.unparse(node))
            ):
                return gap(f"{file}:{node.lineno} uses {route[0]}, which can reach the kernel", fix)
    # Kernels run in other processes, so only the reference can have loaded one here.
    if re.search(r"/(cpu|cuda)\.so$", Path("/proc/self/maps").read_text(), re.M):
        return gap("running the reference loaded an operator's library", fix)
    return passed(f"it answered {report.compared} cases and loaded no kernel")


def _kernel_is_independent(evidence: Evidence) -> Verdict:
    if routes := sorted(
        filter(_REFERENCE_ROUTES.fullmatch, evidence.symbols("--dynamic", "--undefined-only"))
    ):
        fix = f"compute the answer in {evidence.contract.file('kernel.c')} itself"
        return gap(f"the library calls {', '.join(routes)}, which can reach the reference", fix)
    return passed("the library calls no interpreter, program or file")


def _page(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    page = Path(evidence.subject.generated, f"{contract.name}.md").read_text()
    if not contract.brief or PLACEHOLDER in page:
        return gap(
            "the reference page builds, but has blanks",
            f"fill in the contract in {contract.build_file}",
        )
    return passed(f"the reference page builds, with {len(page.splitlines())} lines")


def _release_note(evidence: Evidence) -> Verdict:
    if is_written(note := evidence.subject.release_note):
        return passed(str(note))
    return gap(
        "the catalogue has no release note for it",
        f"in {catalogue.PATH}, say in one line what users gain",
    )


RULES: dict[str, Rule] = {
    "SPEC-brief": partial(_field, "brief", 'brief = "one sentence on what it computes"'),
    "SPEC-reference": _reference,
    "SPEC-opinion": second_opinion,
    "SPEC-approval": approval,
    "SPEC-support": _support,
    "SPEC-layouts": _layouts,
    "SCF-targets": _targets,
    "SCF-catalogue": _catalogue,
    "IMP-placeholders": _placeholders,
    "IMP-reference": _reference_is_independent,
    "IMP-kernel": _kernel_is_independent,
    "DOC-page": _page,
    "DOC-release-note": _release_note,
}
