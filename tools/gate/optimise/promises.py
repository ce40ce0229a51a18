"""OPT-api, OPT-contract and OPT-tests: nothing is promised or proved less than in the base."""

from collections.abc import Iterator

from tools.gate.optimise import contracts, elf, references
from tools.gate.optimise.revisions import Pair, Revisions

# In Opwright: what makes the cases, runs them and judges them; and the runtime's own tests.
_HARNESS = (
    *("python/opwright/testing/**/*.py", "tools/gate/**/*.py"),
    *(f"testing/**/*.{ending}" for ending in ("py", "c", "cc", "cu", "h")),
)
_TESTS = ("runtime/**/tests/*.c", "runtime/**/tests/*.cu", "runtime/**/tests/*.py")
_PUBLIC_HEADER = "runtime/**/include/opwright/api.h"


def _lost_exports(pair: Pair, library: str) -> list[str]:
    before, after = (elf.exports(each.library(library)) for each in (pair.before, pair.after))
    return sorted(name for name in before - after if name.startswith(("ow_", "opwright_")))


def api(revisions: Revisions) -> Iterator[str]:
    for pair in revisions.pairs:
        headers = (
            v.output(f"gen/{pair.name}.h").read_text("utf-8") for v in (pair.before, pair.after)
        )
        for declaration in contracts.lost_declarations(*headers):
            yield f"{pair.name}.h no longer has `{declaration}`"
    roots = (tree.file(revisions.home) for tree in (revisions.before, revisions.after))
    texts = ("".join(h.read_text("utf-8") for h in root.glob(_PUBLIC_HEADER)) for root in roots)
    for declaration in contracts.lost_declarations(*texts):
        yield f"opwright/api.h no longer has `{declaration}`"
    compiled = [pair for pair in revisions.pairs if pair.after.libraries.folder.exists()]
    for pair in compiled:
        yield from (f"{pair.name} no longer exports {s}" for s in _lost_exports(pair, "cpu.so"))
    for symbol in _lost_exports(compiled[0], "libopwright.so") if compiled else ():
        yield f"libopwright.so no longer exports {symbol}"


def contract(revisions: Revisions) -> Iterator[str]:
    for op in revisions.gone:
        yield f"{op.name} is gone from //{op.package}, or op_library no longer accepts it"
    for pair in revisions.pairs:
        before, after = pair.before, pair.after
        parsed = before.contract, after.contract
        for problem in contracts.weakenings(before.fields, after.fields, parsed):
            yield f"{pair.name}: {problem}"
        if (
            before.op.package in before.tree.catalogue
            and after.op.package not in after.tree.catalogue
        ):
            yield f"{pair.name} is no longer in the catalogue"


def _own_tests(pair: Pair) -> Iterator[str]:
    before, after = pair.before, pair.after
    if before.tree.operators[before.op] and not after.tree.operators[after.op]:
        yield "its tests are now tagged manual"
    for name, judge in {
        "reference.py": references.in_reference,
        "peers.py": references.in_peers,
    }.items():
        yield from judge(*(v.tree.root / v.contract.file(name) for v in (before, after)))
    if not before.fields.get("modules"):
        return
    old, new = (version.tree.root / version.op.package for version in (before, after))
    for path in sorted(old.glob("module_*_reference.py")):
        yield from references.in_reference(path, new / path.name)
    for path in sorted(old.glob("module_*_test.py")):
        if not references.is_only_added_to(path, new / path.name):
            yield f"{path.name} has lost or changed a line"


def tests(revisions: Revisions) -> Iterator[str]:
    for pair in revisions.pairs:
        try:
            yield from (f"{pair.name}: {problem}" for problem in _own_tests(pair))
        except SyntaxError as error:
            yield f"{pair.name}: {error}"
    harness = [p for p in revisions.matching(revisions.home, _HARNESS) if "/tests/" not in p]
    for path in filter(revisions.differs, harness):
        if revisions.differs(path, references.code_of):
            yield f"{path}, which is part of what tests operators, has changed"
    for path in filter(revisions.differs, revisions.matching(revisions.home, _TESTS)):
        old, new = revisions.before.file(path), revisions.after.file(path)
        if old.exists() and not references.is_only_added_to(old, new):
            yield f"{path} has lost or changed a line"
