"""Enough of the structure of C and CUDA to find the expression around a token.

The text is not preprocessed, and macros take statements as arguments, so no parser would do. A
mistake here costs only time: what does not compile behind a switch is compiled by itself.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_LEXEME = re.compile(
    r"(?P<comment>//[^\n]*|/\*.*?\*/)|(?P<directive>^[ \t]*#(?:\\\n|[^\n])*)"
    r'|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\''
    r"|\.?\d(?:[eEpP][-+]|[\w.])*|\w+|->|\+\+|--|::|<<=?|>>=?|&&|\|\||[-+*/<>=!%&|^]=|\S",
    re.S | re.M,
)
_LAUNCH = re.compile(r"<<<([^;]*?)>>>(?=\s*\()")
_OPENERS = {")": "(", "]": "[", "}": "{"}
ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_STATEMENT_WORDS = {"return", "else", "do", "case", "goto"}
_HEADED = {"if", "for", "while", "switch", "constexpr"}
_CONSTANT_WORDS = {
    *("constexpr", "static_assert", "_Static_assert", "enum", "typedef", "using", "decltype"),
    *("__shared__", "alignas", "_Alignas", "__align__", "__attribute__", "asm", "__asm__"),
}


def without_chevrons(text: str) -> str:
    """With a launch's configuration in round brackets, at the same offsets."""
    return _LAUNCH.sub(r"(  \1  )", text)


@dataclass
class Token:
    text: str  # "#" for a whole directive
    start: int
    end: int
    parent: int = -1  # the bracket that it is in
    partner: int = -1  # the other bracket of its pair

    @property
    def is_word(self) -> bool:
        return self.text.isidentifier()


class Syntax:
    """Tokens are named by their index. In CUDA, a template's angle brackets are brackets too."""

    def __init__(self, text: str, is_cuda: bool) -> None:
        self.tokens = [
            Token("#" if found["directive"] else found[0], *found.span())
            for found in _LEXEME.finditer(without_chevrons(text))
            if not found["comment"]
        ]
        opened: list[int] = []
        for k, token in enumerate(self.tokens):
            is_attached = k > 0 and self.tokens[k - 1].end == token.start
            closed = len(token.text) if is_attached and token.text in (">", ">>") else 0
            while closed and opened and self.text(opened[-1]) == "<":
                self._pair(opened.pop(), k)
                closed -= 1
            while token.text in (*_OPENERS, ";") and opened and self.text(opened[-1]) == "<":
                opened.pop()  # it was a comparison
            if opened and self.text(opened[-1]) == _OPENERS.get(token.text):
                self._pair(opened.pop(), k)
            token.parent = opened[-1] if opened else -1
            is_angle = token.text == "<" and (is_attached or self.text(k - 1) == "template")
            if token.text in _OPENERS.values() or (is_cuda and is_angle):
                opened.append(k)

    def _pair(self, first: int, last: int) -> None:
        self.tokens[first].partner, self.tokens[last].partner = last, first

    def text(self, k: int) -> str:
        return self.tokens[k].text if 0 <= k < len(self.tokens) else ""

    def is_word(self, k: int) -> bool:
        return self.text(k).isidentifier()

    def _is_header(self, k: int) -> bool:
        """Whether the token is the `)` of `if (...)`, or of a macro that stands for a loop."""
        if self.text(k) != ")":
            return False
        name = self.text(self.tokens[k].partner - 1)
        return name in _HEADED or (
            name.isupper() and (self.is_word(k + 1) or self.text(k + 1) == "{")
        )

    def ends_statement(self, k: int) -> bool:
        """Whether a statement can start after the token."""
        if self.text(k) == "}":  # not that of an initialiser or a lambda, which an operator follows
            return self.is_word(k + 1) or self._is_block(self.tokens[k].partner)
        return self.text(k) in ("", ";", "{", "#", "else", "do") or self._is_header(k)

    def _is_block(self, k: int) -> bool:
        return self.text(k - 1) in (";", "{", "}", "else", "do") or self._is_header(k - 1)

    def before(self, k: int) -> Iterator[int]:
        """The tokens at the same depth, back to the start of the statement or of the bracket."""
        parent = self.tokens[k].parent
        while (k := k - 1) > parent and not self.ends_statement(k):
            yield k
            if 0 <= self.tokens[k].partner < k:
                yield (k := self.tokens[k].partner)

    def enclosing(self, k: int) -> Iterator[int]:
        """The token, and the brackets around it from the inside out."""
        while k >= 0:
            yield k
            k = self.tokens[k].parent

    def expression(self, k: int) -> tuple[int, int]:
        """The first and last token of an expression that has this one and its operands."""
        left = {",", "?", ":", "return", "case"}
        right = {",", ";", "#"}
        if self.text(k) not in ASSIGNMENTS:
            left |= ASSIGNMENTS | (set() if self.text(k) in ("&&", "||") else {"&&", "||"})
            right |= left
        first = last = k
        for earlier in self.before(k):
            if self.text(earlier) in left:
                break
            first = earlier
        while last + 1 < len(self.tokens) and self.text(last + 1) not in right:
            if 0 <= (partner := self.tokens[last + 1].partner) <= last:
                break
            last = max(last + 1, partner)
        return first, last

    def function(self, k: int) -> int:
        """The `{` of the outermost function around the token, or -1."""
        braces = [at for at in self.enclosing(k) if self.text(at) == "{"]
        bodies = [at for at in braces if any(self.text(b) == ")" for b in self.before(at))]
        return bodies[-1] if bodies else -1

    def is_constant(self, k: int) -> bool:
        """Whether it is computed before the program runs."""
        body = self.function(k)
        for at in self.enclosing(k):
            words = [self.text(earlier) for earlier in self.before(at)]
            if (
                (at != k and self.text(at) == "<")
                or _CONSTANT_WORDS.intersection(words)
                - ({"__attribute__"} if at == body else set())
                or ("case" in words and ":" not in words)
                or ("static" in words and 0 <= body < at)
                or ("=" in words and self.tokens[at].parent < 0)
            ):
                return True
        return body < 0 and any(self.text(b) in ("static", "const") for b in self.before(k))

    def is_array_size(self, k: int) -> bool:
        """Whether it is within the square brackets of a declaration."""
        for at in self.enclosing(self.tokens[k].parent):
            if self.text(at) != "[" or self.text(self.tokens[at].parent) not in ("", "{"):
                continue
            earlier = list(self.before(at))
            words = [self.text(each) for each in earlier]
            declarator = words[: words.index(",")] if "," in words else words
            is_declaration = (
                len(words) > 1
                and self.is_word(earlier[-1])
                and words[-1] not in _STATEMENT_WORDS
                and (words[-2].isidentifier() or words[-2] in ("*", "<", "::"))
            )
            if is_declaration and not {"(", *ASSIGNMENTS}.intersection(declarator):
                return True
        return False

    def calls(self, k: int) -> Iterator[tuple[str, int]]:
        """The function and the argument's number, for each call that the token is within."""
        for at in self.enclosing(k):
            if self.text(parent := self.tokens[at].parent) == "(":
                name = self.tokens[parent - 1].partner if self.text(parent - 1) == ">" else parent
                yield self.text(name - 1), sum(self.text(b) == "," for b in self.before(at))
