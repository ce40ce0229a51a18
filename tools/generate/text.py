"""Users' text, made safe for the language that it is written into."""

import re
import textwrap

from opwright.contract import Contract
from opwright.contract.describe import facts

_WIDTH = 96


def c_string(text: str) -> str:
    """A C string literal. Octal escapes have a fixed length, and `?` could start a trigraph."""
    plain = frozenset(range(32, 127)) - frozenset(b'"\\?')
    return (
        '"'
        + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode())
        + '"'
    )


def _printable(line: str) -> str:
    return "".join(char if char.isprintable() else " " for char in line)


def c_comment(lines: list[str]) -> str:
    """Line comments.

    A backslash at the end of one, or its trigraph, would swallow the next line.
    """
    return "\n".join(
        re.sub(r"(\\|\?\?/)$", r"\1.", f"// {_printable(line)}".rstrip()) for line in lines
    )


def docstring(lines: list[str]) -> str:
    """A docstring for a function's body."""
    escaped = [_printable(line).replace("\\", "\\\\").replace('"""', '\\"\\"\\"') for line in lines]
    return textwrap.indent('"""' + "\n".join(escaped) + '\n"""', "    ")


def markdown(text: str) -> str:
    """Text for a paragraph or a table cell. Code spans stay; markup of any other kind does not."""

    def escaped(piece: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|#&!]", r"\\\g<0>", piece)

    pieces = re.split(r"(`[^`]+`)", _printable(text))
    pieces[::2] = map(escaped, pieces[::2])
    # A bar would end a table's cell, even in a code span.
    pieces[1::2] = [f"<code>{escaped(s[1:-1])}</code>" if "|" in s else s for s in pieces[1::2]]
    return "".join(pieces)


def description(contract: Contract) -> list[str]:
    """The brief and the support matrix, wrapped."""
    lines = [*textwrap.wrap(contract.brief, _WIDTH), ""]
    for label, fact in facts(contract):
        lines += textwrap.wrap(f"{label}: {fact}", _WIDTH, subsequent_indent="    ")
    return lines
