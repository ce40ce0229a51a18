"""The manual's support table: writing it, and reading back what it lists as refused."""

import collections
import re
import textwrap

import torch

from opwright.tabular import aligned, unpadded
from tests.compile.opinfo_check import VERDICTS
from tests.compile.opinfo_compare import BY_FLOAT64, RULE
from tests.compile.opinfo_samples import ERRORS

_PAGE = """\
# What the backend supports

This checks `backend="opwright"` against eager on PyTorch's OpInfo database, and writes this page:

```
tools/bazel run //tests/compile:opinfo
```

It ran on the CPU with torch {version}, `fullgraph=True` and no fallback.
Each entry gets a seeded choice of samples:
{samples}.

{counts}

{rule}

torch's profiler must also show that torch computed nothing but random numbers in the compiled call.
Views are copied, so that the generated code reads through them.
{errors}
## What is refused

By default, and without `fullgraph`, these fall back to eager torch. An entry is listed if any of
its samples is refused, with the dtypes if not all are affected. All other entries are right.

{refusals}
"""
_COUNTED = ["dtype", "Entries", *map(str.title, VERDICTS), "Samples", "Right by the float64 rule"]


def _version():
    return ".".join(torch.__version__.split(".")[:2])


def _brief(reason):
    """Entries that are refused for one kind of reason share a row."""
    if reason.startswith("torch cannot trace it"):
        return "torch cannot capture it as one graph"
    reasons = re.findall(r"\w+\.\w+\.\w+ \((.*?)\)(?:; |$)", reason) or [reason]
    reasons = [text.removesuffix(" for complex numbers") for text in reasons]
    if all(text.endswith("has no lowering") for text in reasons):
        is_partial = any(text.startswith("its result") for text in reasons)
        return "Only some of its results have a lowering" if is_partial else "No lowering"
    text = next(text for text in reasons if not text.endswith("has no lowering"))
    sentence = text if text.startswith("torch") else text[0].upper() + text[1:]
    return sentence.replace("|", "/").replace("`", "'")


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
        yield reason, ", ".join(cells)


def _counts(results, dtype):
    rows = [row for (_, own), row in results.items() if own == dtype]
    counts = collections.Counter(verdict for verdict, _, _ in rows)
    right = f"{counts['right']} ({counts['right'] / len(rows):.0%})"
    compared = sum(count for verdict, count, _ in rows if verdict == "right")
    excused = sum(reason == BY_FLOAT64 for _, _, reason in rows)
    return [dtype, len(rows), right, *(counts[v] for v in VERDICTS[1:]), compared, excused]


def _errors(results):
    rows = {name: row for (name, dtype), row in results.items() if dtype == ERRORS and row[1]}
    silent = [f"`{name}`" for name, row in rows.items() if row[0] != "right"]
    text = (
        f"OpInfo also has calls that must raise. {sum(row[1] for row in rows.values())} of them, "
        f"in {len(rows)} entries, were run. This excludes calls that do not raise under "
        '`backend="aot_eager"` either. '
    ) + (f"All raise, except in {', '.join(silent)}." if silent else "All raise.")
    return f"\n{textwrap.fill(text, 100)}\n" if rows else ""


def page(everything, limits):
    """`limits` is how many samples each dtype gets at most."""
    results = {key: row for key, row in everything.items() if key[1] != ERRORS}
    samples = {dtype: count for dtype, count in limits.items() if dtype != ERRORS}
    by_count = collections.defaultdict(list)
    for dtype, count in samples.items():
        by_count[count].append(dtype)
    return _PAGE.format(
        version=_version(),
        samples=" and ".join(
            f"up to {count} in {names[0] if len(names) == 1 else 'each other dtype'}"
            for count, names in by_count.items()
        ),
        counts=aligned([_COUNTED, *(_counts(results, dtype) for dtype in samples)], 1, "pipe"),
        rule=textwrap.fill(" ".join(RULE.split()), 100),
        errors=_errors(everything),
        refusals=unpadded([("Reason", "Entries"), *_refusals(results)]),
    )


def _lists_as_refused(text, name, dtype):
    cells = re.findall(rf"`{re.escape(name)}`(?: \((.*?)\))?", text.partition("| Reason |")[2])
    return any(not some or dtype in some.split(", ") for some in cells)


def newly_refused(text, results):
    """What the page has as right, and is now refused. Another torch has other entries."""
    if f"torch {_version()}," not in text:
        return []
    refused = (key for key, row in results.items() if row[0] == "refused" and key[1] != ERRORS)
    return [key for key in refused if not _lists_as_refused(text, *key)]
