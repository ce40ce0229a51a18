"""The manual's support table: writing it, and reading back what it lists as refused."""

import collections
import re
import textwrap

import torch

_PAGE = """\
# What the backend supports

`tools/bazel run //tests/compile:opinfo` writes this page. It runs PyTorch's OpInfo database, of
torch {version}, through `torch.compile(backend="opwright", fullgraph=True)` with no fallback, and
compares with eager on the CPU. Each entry gets a seeded choice of its samples: {samples}.

| dtype | Entries | Right | Refused | Wrong | Crashed | Samples compared |
|---|--:|--:|--:|--:|--:|--:|
{counts}

{rule}

## What is refused

An entry is refused if one of its samples is. With the default options, and without `fullgraph`, what
is refused runs in eager torch. An entry is refused in all of its dtypes unless some are named. Every
entry that is not here is right.

| Reason | Entries |
|---|---|
{refusals}
"""


def _version():
    return ".".join(torch.__version__.split(".")[:2])


def _brief(reason):
    """Entries that are refused for one kind of reason share a row."""
    if "complex" in reason:
        return "Complex numbers"
    if reason.startswith("torch cannot trace it"):
        return "torch cannot capture it as one graph"
    reasons = re.findall(r"\w+\.\w+\.\w+ \((.*?)\)(?:; |$)", reason) or [reason]
    if all(text.endswith("has no lowering") for text in reasons):
        return "No lowering"
    text = next(text for text in reasons if not text.endswith("has no lowering"))
    return text[0].upper() + text[1:].replace("|", "/").replace("`", "'")


def _refusals(results):
    dtypes = collections.Counter(name for name, _ in results)
    rows = collections.defaultdict(lambda: collections.defaultdict(list))
    for (name, dtype), (verdict, _, reason) in results.items():
        if verdict != "right":
            rows[_brief(reason) if verdict == "refused" else f"**{verdict}**"][name].append(dtype)
    for reason, entries in sorted(rows.items()):
        cells = (
            f"`{name}`" + ("" if len(some) == dtypes[name] else f" ({', '.join(some)})")
            for name, some in sorted(entries.items())
        )
        yield f"| {reason} | {', '.join(cells)} |"


def _counts(results, dtype, verdicts):
    rows = [row for (_, own), row in results.items() if own == dtype]
    counts = collections.Counter(verdict for verdict, _, _ in rows)
    right = f"{counts['right']} ({counts['right'] / len(rows):.0%})"
    compared = sum(count for verdict, count, _ in rows if verdict == "right")
    cells = [dtype, len(rows), right, *(counts[verdict] for verdict in verdicts[1:]), compared]
    return f"| {' | '.join(map(str, cells))} |"


def page(results, samples, verdicts, rule):
    """`samples` is how many each dtype gets at most."""
    by_count = collections.defaultdict(list)
    for dtype, count in samples.items():
        by_count[count].append(dtype)
    return _PAGE.format(
        version=_version(),
        samples=" and ".join(
            f"up to {count} in {names[0] if len(names) == 1 else 'each other dtype'}"
            for count, names in by_count.items()
        ),
        counts="\n".join(_counts(results, dtype, verdicts) for dtype in samples),
        rule=textwrap.fill(" ".join(rule.split()), 100),
        refusals="\n".join(_refusals(results)),
    )


def is_for_this_torch(text):
    return f"torch {_version()}," in text


def lists_as_refused(text, name, dtype):
    cells = re.findall(rf"`{re.escape(name)}`(?: \((.*?)\))?", text.partition("| Reason |")[2])
    return any(not some or dtype in some.split(", ") for some in cells)
