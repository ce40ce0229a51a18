"""How a contract or a C API has become weaker. A field with no rule here may not change at all."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from opwright.bench.artifact import case_name
from opwright.contract import Contract
from opwright.contract.resolve import image_layout

Fields = Mapping[str, Any]

# Prose, records of approval, and how the kernel is organised.
_FREE = ("brief", "build_file", "approval", "fingerprint", "flops", "prepare", "whole_pixels")
# They excuse something, and give the reason: one, or one for each key.
_EXCUSES = (
    *("no_cuda", "no_layouts", "allow_spills", "waiver"),
    *("equivalent_mutants", "no_effect", "no_second_opinion"),
)
# They may be set where they were not.
_OFFERS = ("inplace", "broadcast", "backward")


def _timed(field: str) -> Callable[[Contract], Iterable[object]]:
    return lambda c: [f"{d} {case_name(case)}" for case in getattr(c, field) for d in case.dtypes]


# What may be added to.
_MEMBERS: dict[str, Callable[[Contract], Iterable[object]]] = {
    "dtypes": lambda c: c.dtypes,
    "cuda_dtypes": lambda c: c.cuda_dtypes,
    "channels": lambda c: c.channels,
    "layouts": lambda c: [
        *c.layouts,
        *(f"{image_layout(c, len(each), None)} as the default of its rank" for each in c.layouts),
    ],
    "choices": lambda c: [f"{p.name}={choice}" for p in c.options for choice in p.choices],
    "tensor_dtypes": lambda c: [
        f"{dtype} for {p.name}" for p in (*c.inputs, *c.results) for dtype in p.dtypes
    ],
    "bench": _timed("bench"),
    "bench_memory": _timed("bench_memory"),
}


def _brief(value: object) -> str:
    text = "absent" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:117]}..."


def _listed(items: Iterable[object]) -> str:
    names = list(map(str, dict.fromkeys(items)))
    return ", ".join(names[:6]) + f" and {len(names) - 6} more" * (len(names) > 6)


def _excused(value: Any) -> list[str]:
    """No key stands for everything."""
    return [""] * bool(value.strip()) if isinstance(value, str) else list(dict(value or {}))


def _conditions(fields: Fields) -> list[str]:
    """Spelled alike, whatever their spaces and brackets."""
    return [ast.unparse(ast.parse(text.strip())) for text in dict(fields.get("requires") or {})]


def _tolerance(before: Contract, after: Contract) -> Iterator[str]:
    for dtype in before.dtypes:
        old, new = (contract.tolerance.ulps.get(dtype, 0) for contract in (before, after))
        if new > old:
            yield f"`tolerance` in {dtype} is {new:g} ULP, up from {old:g}"


def _field(name: str, fields: tuple[Fields, Fields], before: Contract, after: Contract) -> str:
    """Nothing, if it is no weaker."""
    old, new = (each.get(name) for each in fields)
    if name in _MEMBERS:
        kept = set(_MEMBERS[name](after))
        lost = _listed(each for each in _MEMBERS[name](before) if each not in kept)
        return lost and f"`{name}` has lost {lost}"
    if name in _FREE or old == new or not (old or new) or (name in _OFFERS and not old):
        return ""
    if name in _EXCUSES:
        added = [key for key in _excused(new) if not {key, ""} & set(_excused(old))]
        return f"`{name}` has a new excuse: {_listed(filter(None, added)) or new}" if added else ""
    if name == "requires":
        narrower = _listed(c for c in _conditions(fields[1]) if c not in _conditions(fields[0]))
        return narrower and f"`requires` has a new condition: {narrower}"
    if name == "tolerance":
        return "; ".join(_tolerance(before, after))
    if name == "schema" and str(old).replace(" ", "") == str(new).replace(" ", ""):
        return ""
    # The first entry that fits a call is taken, so further ones go last.
    if name in ("shapes", "aten") and old and isinstance(new, list):
        first = old if isinstance(old, list) else [old]
        if new[: len(first)] == first:
            return ""
    return f"`{name}` was {_brief(old)}, and is {_brief(new)}"


def weakenings(before: Fields, after: Fields, parsed: tuple[Contract, Contract]) -> list[str]:
    """`before` and `after` are as op_library wrote them, so that no field is overlooked."""
    names = dict.fromkeys([*_MEMBERS, *before, *after])
    return [problem for name in names if (problem := _field(name, (before, after), *parsed))]


def declarations(header: str) -> list[str]:
    """Each on one line, without comments."""
    code = re.sub(r"//.*|/\*[\s\S]*?\*/|^\s*#.*", "", header, flags=re.M)
    parts = re.findall(r"(?:[^;{]|\{[^}]*\})+", code)
    return [" ".join(part.split()) for part in parts if part.strip()]


def lost_declarations(before: str, after: str) -> list[str]:
    """An enumeration may gain members at its end."""
    kept = [re.sub(r"\s", "", each) for each in declarations(after)]

    def is_kept(declaration: str) -> bool:
        pattern = re.escape(re.sub(r"\s", "", declaration))
        if re.match(r"(typedef )?enum\b", declaration):
            pattern = re.sub(r",?\\}", r"(,[^}]*)?\\}", pattern)
        return any(re.fullmatch(pattern, each) for each in kept)

    return [each for each in declarations(before) if not is_kept(each)]
