"""From the cases' outcomes to findings."""

from collections import Counter
from collections.abc import Iterator, Sequence

from opwright.findings import GAP, NOT_APPLICABLE, PASS, Finding
from opwright.verification import arrays
from opwright.verification.arrays import Array
from opwright.verification.campaign import UNTRIED, Record
from opwright.verification.judge import COMPARED, INVALID, REFUSED, VAGUE
from opwright.verification.report import RULES, Failure
from opwright.verification.script import script
from opwright.verification.subject import Subject

_MOST_REFUSALS = 5
_REMARKS = {
    VAGUE: "were empty, or too ill-conditioned to tell much",
    INVALID: "were refused by the reference",
    UNTRIED: "were left out for their cost, or after a crash or a hang",
}


def _case(record: Record) -> str:
    if record.recipe.is_example:
        return f"example {record.space.example}"
    changed = sorted(record.space.trial(record.recipe).changed.items())
    return "; ".join(
        f"{record.space.names[k]}: {x}"
        if isinstance(x, Array)
        else f"{record.space.names[k]} = {x}"
        for k, x in changed
    )


def _smallest(records: Sequence[Record]) -> Record:
    return min(records, key=lambda record: record.size)


def _unchecked(kind: str, records: Sequence[Record], skipped: Sequence[str]) -> str | None:
    """Why a rule says nothing."""
    ran = [record for record in records if record.outcome.kind in (COMPARED, VAGUE)]
    leaves = (x for record in ran for x in record.space.leaves if arrays.is_tensor(x))
    if not ran:
        return "no case came this far"
    if kind == "gradients" and not any(x.requires_grad for x in leaves):
        return "no example requires grad"
    if kind in ("remembered", "repeatable") and not any(record.recipe.again for record in ran):
        return "no case came this far"
    return "it is skipped" if kind in skipped else None


def _refusals(records: Sequence[Record]) -> Iterator[Finding]:
    refused: dict[str, list[Record]] = {}
    for record in records:
        if record.outcome.kind == REFUSED:
            without_numbers = "".join(c for c in record.outcome.message if not c.isdigit())
            refused.setdefault(without_numbers, []).append(record)
    lines = [
        f"{len(alike)} with {_smallest(alike).outcome.message}, such as {_case(_smallest(alike))}"
        for alike in sorted(refused.values(), key=len, reverse=True)[:_MOST_REFUSALS]
    ]
    if lines:
        head = f"it refused {sum(map(len, refused.values()))} cases, which are unsupported:"
        yield Finding("VER-unsupported", NOT_APPLICABLE, "\n".join([head, *lines]))


def findings(
    subject: Subject, records: Sequence[Record], skipped: Sequence[str]
) -> Iterator[Finding]:
    counts = Counter(record.outcome.kind for record in records)
    for kind, (holds, fix) in RULES.items():
        if counts[kind]:
            best = _smallest([record for record in records if record.outcome.kind == kind])
            message = (
                f"{best.outcome.message}.\nThe smallest of {counts[kind]} cases: {_case(best)}"
            )
            text = script(subject, best.space.trial(best.recipe), best.timeout)
            yield Failure(f"VER-{kind}", GAP, message, fix, text)
        elif reason := _unchecked(kind, records, skipped):
            yield Finding(f"VER-{kind}", NOT_APPLICABLE, reason)
        else:
            yield Finding(f"VER-{kind}", PASS, holds)
    yield from _refusals(records)
    judged = sum(counts[kind] for kind in (COMPARED, "values", "unwritten", "gradients"))
    remarks = [f"{counts[kind]} {remark}" for kind, remark in _REMARKS.items() if counts[kind]]
    if any(r.recipe.is_example and r.outcome.kind in (UNTRIED, INVALID) for r in records):
        remarks.append("an example is among those")
    spaces = dict.fromkeys(str(record.space) for record in records)
    message = "\n".join(["; ".join([f"{judged} cases were compared", *remarks]), *spaces])
    fix = "" if judged else "give an example that both functions take, with a result that is finite"
    yield Finding("VER-compared", PASS if judged else GAP, message, fix)
