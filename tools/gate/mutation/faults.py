"""Small faults, planted in C and CUDA source."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from tools.gate.mutation.syntax import without_chevrons

# Comments, literals and preprocessor lines, which are left alone.
_NOT_CODE = re.compile(
    r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|^[ \t]*#(?:\\\n|[^\n])*',
    re.S | re.M,
)
_TOKEN = re.compile(r"\.?\d(?:[eEpP][-+]|[\w.])*|\w+|->|\+\+|--|<<=?|>>=?|&&|\|\||[-+*/<>=!]=|\S")
_OPERATORS = {
    "+": "-", "-": "+", "*": "/", "/": "*", "+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=",
    "<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "&&": "||", "||": "&&",
    "<<": ">>", ">>": "<<",
}  # fmt: skip
_OPPOSITES = [
    ("OW_SUM", "OW_MAX"),
    ("sum", "max"),
    ("ow_min", "ow_max"),
    ("ow_min_i64", "ow_max_i64"),
    ("floor", "ceil"),
]
_DROPPED = "ow_abs ow_exp ow_log ow_sigmoid ow_sqrt ow_square ow_tanh fabs sqrt sqrtf expf"
_FUNCTIONS = dict(_OPPOSITES) | {b: a for a, b in _OPPOSITES} | dict.fromkeys(_DROPPED.split(), "")
_SIZE_FOLLOWS = re.compile(r"ow_scratch\([^;]*$|\b\w+(?<!return) \*?\w+\[$")
# A launch's shared bytes, before its stream. More than none is no fault.
_NO_SHARED_MEMORY = re.compile(r"(?<=,)\s*0(?=\s*,[^,;]+>>>)")
_CALL_STATEMENT = re.compile(r"\s*(?!return\b|for\b|if\b|while\b|static_assert\b)[\w.:]+\(.*\);\s*")


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    before: str = field(compare=False)  # the line
    after: str = field(compare=False)
    # It puts `text` in place of these characters of the file.
    start: int
    end: int
    text: str

    @property
    def key(self) -> str:
        """What `equivalent_mutants` calls it. It outlasts edits to other lines."""
        changed = (
            self.after.strip() if self.after.strip() != ";" else f"without {self.before.strip()}"
        )
        return f"{PurePath(self.path).name}: {' '.join(changed.split())}"

    @property
    def keys(self) -> set[str]:
        """Its own key, and that of its unchanged line, which stands for every mutant there."""
        return {self.key, replace(self, after=self.before).key}

    def diff(self) -> str:
        return f"{self.path}:{self.line}\n- {self.before.strip()}\n+ {self.after.strip()}"


def _other_number(token: str, step: int) -> str | None:
    if re.fullmatch(r"0|[1-9]\d*", token):
        return str(int(token) + step)
    if match := re.fullmatch(r"((?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?)(f?)", token):
        return f"{float(match[1]) * 2 or 1.0!r}{match[2]}"
    return None


def _replacement(code: str, token: re.Match[str], is_cuda: bool) -> str | None:
    text, before, after = token[0], code[: token.start()], code[token.end() :]
    if text in _OPERATORS:
        spaced = (before[-1:].isspace(), after[:1].isspace() or not after)
        follows_value = re.search(r"(?<!\breturn)(?<=[\w)\]])\s*$", before) and not re.search(
            r"\breturn\s*$", before
        )
        # Spaces tell a product from a pointer, and a comparison from a template's bracket.
        is_binary = spaced[0] == spaced[1] and (spaced[0] or not (is_cuda and text[0] in "<>"))
        return _OPERATORS[text] if follows_value and is_binary else None
    if text in _FUNCTIONS and after.startswith("("):
        return _FUNCTIONS[text]
    # More memory than is needed is no fault, so a size goes down.
    return _other_number(text, -1 if _SIZE_FOLLOWS.search(before) else 1)


def _edits(code: str, line: str, is_cuda: bool) -> list[tuple[int, int, str]]:
    """`code` is the line with only its code left."""
    edits = [
        (*token.span(), other)
        for token in _TOKEN.finditer(code)
        if (other := _replacement(code, token, is_cuda)) is not None
    ]
    if _CALL_STATEMENT.fullmatch(code) and code.count("(") == code.count(")"):
        edits.append((len(code) - len(code.lstrip()), len(code.rstrip()), ";"))
    if not edits and (returned := re.search(r"\breturn ([^;]+);", code)):
        start, end = returned.span(1)
        edits.append((start, end, f"-({line[start:end]})"))
    return edits


def is_cuda(path: str) -> bool:
    return path.endswith((".cu", ".cuh"))


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])


def mutants_of(path: str, text: str) -> Iterator[Mutant]:
    blanked = without_chevrons(_NO_SHARED_MEMORY.sub(_blank, _NOT_CODE.sub(_blank, text)))
    lines = text.split("\n")
    offsets = itertools.accumulate((len(line) + 1 for line in lines), initial=0)
    for number, line, code, at in zip(itertools.count(1), lines, blanked.split("\n"), offsets):
        if line[(length := len(code.rstrip())) :].lstrip().startswith("//"):
            line = line[:length]
        if "prefetch(" in code:
            continue  # it changes no result
        for start, end, other in _edits(code, line, is_cuda(path)):
            after = ";" if other == ";" else line[:start] + other + line[end:]
            yield Mutant(path, number, line, after, at + start, at + end, other)
