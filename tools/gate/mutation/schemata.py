"""Puts a file's mutants behind a run-time switch, so that one build serves for them all.

`a + b` becomes `(OW_MUTANT(7) ? a - b : (a + b))`. These are the mutant schemata of Untch, Offutt
and Harrold (1993).
"""

import bisect
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tools.gate.mutation.faults import Mutant, is_cuda, mutants_of
from tools.gate.mutation.syntax import Syntax

# A mutant's code is on the line of this number plus its own, so that an error names it.
FIRST_LINE = 1_000_000
# Functions and arguments that decide only speed or the amount of memory. None stands for all.
_NO_RESULT = {
    *(("ow_parallel_for", 1), ("__launch_bounds__", None), ("__builtin_expect", 1)),
    ("memset", 1),  # bytes of 1 are nearly 0 as a float, and the call is dropped anyway
    *((name, None) for name in ("ow_scratch", "ow_scratch_bytes", "ow_scratch_line", "scratch")),
}
_HINTS = re.compile(r"prefetch\w*|ow_(fetch|read_ahead)|ow_check_interrupt")


class Source:
    def __init__(self, path: str, text: str | None = None) -> None:
        self.path = path
        self.text = Path(path).read_text(errors="replace") if text is None else text
        self.mutants = list(mutants_of(path, self.text))
        self._syntax = Syntax(self.text, is_cuda(path))
        self._starts = [token.start for token in self._syntax.tokens]
        self._newlines = [found.start() for found in re.finditer("\n", self.text)]

    def _tokens(self, mutant: Mutant) -> tuple[int, int]:
        """The first and the last that it replaces."""
        first = bisect.bisect_right(self._starts, mutant.start) - 1
        return first, bisect.bisect_left(self._starts, mutant.end) - 1

    def _line(self, offset: int) -> int:
        return bisect.bisect_left(self._newlines, offset) + 1

    def is_worth_trying(self, mutant: Mutant) -> bool:
        """Not if it cannot compile, or is no fault by its very place."""
        syntax, (k, _) = self._syntax, self._tokens(mutant)
        calls = list(syntax.calls(k))
        if mutant.text == ";":
            is_statement = syntax.ends_statement(k - 1) or syntax.text(k - 1) == ":"
            return is_statement and not _HINTS.fullmatch(syntax.text(k))
        if mutant.text.startswith("-("):  # the negative of true is true
            return "bool" not in map(syntax.text, syntax.before(max(syntax.function(k), 0)))
        is_declared = syntax.text(k - 1) == "operator" or (
            syntax.is_word(k) and syntax.function(k) < 0 and syntax.tokens[k - 1].text not in "(,="
        )
        reduced = syntax.text(syntax.tokens[k - 2].partner - 1) if k > 1 else ""
        is_lane = syntax.text(k - 1) == "[" and reduced in ("OW_SUM", "OW_MAX")  # all are equal
        return not (
            is_declared
            or is_lane
            or syntax.is_array_size(k)
            or any(_HINTS.fullmatch(name) for name, _ in calls)
            or any({call, (call[0], None)} & _NO_RESULT for call in calls)
        )

    def _extent(self, mutant: Mutant) -> tuple[int, int]:
        first, last = self._tokens(mutant)
        return (first, last) if mutant.text[:2] in (";", "-(") else self._syntax.expression(first)

    def is_switchable(self, mutant: Mutant) -> bool:
        first, last = self._extent(mutant)
        has_directive = any(self._syntax.text(k) == "#" for k in range(first, last + 1))
        return not has_directive and not self._syntax.is_constant(self._tokens(mutant)[0])

    def lines_of_function(self, line: int) -> range:
        """Those of the function that has this line, or just the line."""
        tokens = self._syntax.tokens
        offset = self._newlines[line - 2] if 1 < line <= len(self._newlines) + 1 else 0
        k = min(bisect.bisect_left(self._starts, offset), len(tokens) - 1)
        if k < 0 or (body := self._syntax.function(k)) < 0:
            return range(line, line + 1)
        return range(
            self._line(tokens[body].start), self._line(tokens[tokens[body].partner].end) + 1
        )

    def _alternative(self, mutant: Mutant, first: int, last: int) -> str:
        """The changed expression, on one line."""
        tokens, (begin, end) = self._syntax.tokens, self._tokens(mutant)
        parts = [*(t.text for t in tokens[first:begin]), mutant.text]
        return " ".join([*parts, *(t.text for t in tokens[end + 1 : last + 1])])

    def _insertions(self, mutant: Mutant, number: int) -> Iterable[tuple[int, int, str]]:
        """Offsets, with the order among those at one offset, and the text."""
        first, last = self._extent(mutant)
        start, end = self._syntax.tokens[first].start, self._syntax.tokens[last].end
        if mutant.text == ";":
            opening = f"if (OW_MUTANT({number})) {{}} else"
        else:
            opening = f"(OW_MUTANT({number}) ? {self._alternative(mutant, first, last)} : ("
            yield end, 0, "))"
        lines = f"\n#line {FIRST_LINE + number}\n{opening}\n#line {self._line(start)}\n"
        yield start, 1 + len(self.text) - end, lines

    def switched(self, numbers: Mapping[Mutant, int], fixed: Mutant | None = None) -> str:
        """The text with a switch for each of `numbers`, and with `fixed` applied for good."""
        edits, replaced = [], range(0)
        if fixed and fixed.path == self.path:
            edits.append((fixed.start, 2 + len(self.text), fixed.text, fixed.end))
            replaced = range(fixed.start + 1, fixed.end)
        for mutant in self.mutants:
            own = list(self._insertions(mutant, numbers[mutant])) if mutant in numbers else []
            if not any(at in replaced for at, _, _ in own):
                edits += [(at, order, text, at) for at, order, text in own]
        parts, done = [], 0
        for at, _, text, end in sorted(edits):
            parts += [self.text[done:at], text]
            done = end
        return "".join([*parts, self.text[done:]])
