"""Rewrites preprocessed CUDA as C++ for the emulator's headers. No line changes its number.

| CUDA | Becomes |
|---|---|
| `__global__ void k(...) { BODY }` | A host function that queues a closure of BODY |
| `k<<<CONFIG>>>(...)` | `(configure(CONFIG), k(...))`, so that C++ itself resolves the call |
| `__shared__ T x` | A static variable, with a tag in its symbol |
| `extern __shared__ T x[]` | A reference to the emulator's buffer |
| `asm("PTX")` | A call that fails to compile |
"""

import re
from collections.abc import Iterator

_SKIPPED = re.compile(
    r'^#[^\n]*|R"(?P<raw>\w*)\(.*?\)(?P=raw)"|"(?:\\.|[^"\\\n])*"'
    r"|(?<![\w.])\d[\w.]*(?:'\w+)+|'(?:\\.|[^'\\\n])+'",
    re.M | re.S,
)
_WORDS = r"\b(?:__(?:global|shared|launch_bounds|noinline|asm)__|asm)\b|<<<"
_PTX = re.compile(r'"(?:\s|\\[nt])*(?:[{@]|\.reg\b|[a-z]\w*\.[a-z]|(?:trap|exit|brkpt)\s*;)')
_KEYWORDS = {"if", "for", "while", "switch", "return", "else", "do", "constexpr"}
_DECLARATOR = re.compile(r"(\w+)\s*\[\s*\]")
_SHARED_TAG = '__attribute__((abi_tag("ow_shared")))'
_CLOSERS = {")": "(", "]": "[", ">": "<"}

Edit = tuple[int, int, str]  # what replaces the text between two offsets


class _Unit:
    def __init__(self, text: str) -> None:
        self.text = text
        # The same, with blanks for literals and directives.
        self.code = _SKIPPED.sub(lambda found: " " * len(found[0]), text)

    def _next(self, wanted: str, start: int) -> int:
        """Where the pattern next matches outside any brackets that open from `start` on."""
        depth = 0
        for found in re.compile(rf"({wanted})|[][(){{}}]").finditer(self.code, start):
            if found[1] and not depth:
                return found.start()
            depth += (found[0] in "([{") - (found[0] in ")]}")
            if depth < 0:
                break
        raise LookupError(wanted)

    def _group_after(self, start: int) -> tuple[int, int]:
        """The next `(`, and its partner."""
        opening = self._next(r"\(", start)
        return opening, self._next(r"\)", opening + 1)

    def _back_over_space(self, at: int) -> int:
        while at and self.code[at - 1].isspace():
            at -= 1
        return at

    def _back_over_word(self, at: int) -> int:
        while at and (self.code[at - 1].isalnum() or self.code[at - 1] == "_"):
            at -= 1
        return at

    def _back_over_group(self, end: int) -> int:
        """Angle brackets count only among themselves, since inside others they may compare."""
        expected: list[str] = []
        for at in range(end - 1, -1, -1):
            letter = self.code[at]
            if expected and letter == expected[-1]:
                expected.pop()
            elif letter in ")]" or (letter == ">" and expected[-1:] in ([], ["<"])):
                expected.append(_CLOSERS[letter])
            if not expected:
                return at
        raise LookupError("an opening bracket")

    def _start_of_kernel(self, start: int) -> int:
        """Of the expression that ends here: `a::k<T>`, `(*k)`, `table[i]`, `pick(n)` or `p->k`."""
        needs_operand = True
        while True:
            end = self._back_over_space(start)
            word = self.code[self._back_over_word(end) : end]
            if self.code.endswith(("::", "->", "."), 0, end):
                start, needs_operand = end - 1 - (self.code[end - 1] != "."), True
            elif word == "template":
                start = end - len(word)
            elif needs_operand and word and word not in _KEYWORDS:
                start, needs_operand = end - len(word), False
            elif needs_operand and self.code[end - 1] in _CLOSERS:
                opening = self._back_over_group(end)
                before = self._back_over_space(opening)
                head = self.code[self._back_over_word(before) : before]
                if self.code[opening] == "(" and head in {"if", "for", "while", "constexpr"}:
                    return start
                start = opening
            else:
                return start

    def _start_of_statement(self, at: int) -> int:
        while at and self.code[at - 1] not in ";{}":
            at -= 1
        return at

    def _blank(self, start: int, end: int, text: str = "") -> Edit:
        """Keeps the line breaks and line markers."""
        kept = re.findall(r"\n(?:#[^\n]*(?=\n))?", self.text[start:end])
        return start, end, text + "".join(kept)

    def launch(self, start: int, end: int) -> Iterator[Edit]:
        if self.code.endswith("operator", 0, self._back_over_space(start)):
            return
        closing = self._next(r">>>(?=\s*\()", end)
        kernel, (_, last) = self._start_of_kernel(start), self._group_after(closing)
        yield kernel, kernel, f"(::ow::emulation::configure({self.text[end:closing]}), "
        yield start, closing + 3, ""
        yield last + 1, last + 1, ")"

    def bounds(self, start: int, end: int) -> Iterator[Edit]:
        yield self._blank(start, self._group_after(end)[1] + 1)

    def kernel(self, start: int, end: int) -> Iterator[Edit]:
        # Its code's address tells one kernel from another, so it must not be copied or merged.
        yield start, end, "__attribute__((noipa))"
        opening = self._next("[;{]", end)
        if self.code[opening] == ";":
            return
        bounds = ""
        if (
            at := self.code.find("__launch_bounds__", self._start_of_statement(start), opening)
        ) >= 0:
            first, last = self._group_after(at)
            bounds = ", " + " ".join(self.code[first + 1 : last].split())
        closing = self._next("}", opening + 1)
        yield (
            opening,
            opening,
            "{ ::ow::emulation::launch(::ow::emulation::closure_of([=]() mutable ",
        )
        yield closing + 1, closing + 1, f"){bounds}); }}"

    def shared(self, start: int, end: int) -> Iterator[Edit]:
        first, last = self._start_of_statement(start), self._next(";", start)
        words = {
            w[0]: w for w in re.compile(r"\b(?:extern|static)\b").finditer(self.code, first, last)
        }
        if "extern" not in words:
            yield start, end, "static " * ("static" not in words) + _SHARED_TAG
            return
        yield start, end, ""
        yield *words["extern"].span(), "typedef"
        references = ""
        for found in _DECLARATOR.finditer(self.code, first, last):
            alias = f"ow_array_{found[1]}"
            yield *found.span(1), alias
            references += (
                f" [[maybe_unused]] static {alias} &{found[1]} ="
                f" *reinterpret_cast<{alias} *>(::ow::emulation::dynamic_shared);"
            )
        yield last + 1, last + 1, references

    def assembly(self, start: int, end: int) -> Iterator[Edit]:
        opening, closing = self._group_after(end)
        if _PTX.match(self.text[opening + 1 : closing].lstrip()):
            yield self._blank(start, closing + 1, "::ow::emulation::inline_ptx()")

    def not_inlined(self, start: int, end: int) -> Iterator[Edit]:
        if self.code[self._back_over_space(start) - 1] not in "(,:[":  # as an attribute's name
            yield start, end, "__attribute__((noinline))"

    def edits(self) -> Iterator[Edit]:
        rules = {
            "<<<": self.launch,
            "__global__": self.kernel,
            "__launch_bounds__": self.bounds,
            "__shared__": self.shared,
            "__noinline__": self.not_inlined,
        }
        for found in re.finditer(_WORDS, self.code):
            try:
                yield from list(rules.get(found[0], self.assembly)(*found.span()))
            except LookupError:
                continue  # it is malformed, which the compiler explains better


def translate(text: str) -> str:
    parts, done = [], 0
    for start, end, replacement in sorted(_Unit(text).edits(), key=lambda edit: edit[:2]):
        parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*parts, text[done:]])
