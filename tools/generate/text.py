"""Users' text, made safe for the language that it is written into."""

import re
import textwrap

from opwright.contract import Contract
from opwright.contract.describe import facts
from opwright.contract.text import markdown as markdown
from opwright.contract.text import printable

_WIDTH = 96


def c_string(text: str) -> str:
    """A C string literal. Octal escapes have a fixed length, and `?` could start a trigraph."""
    plain = frozenset(range(32, 127)) - frozenset(b'"\\?')
    return (
        '"'
        + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode())
        + '"'
    )


def c_comment(lines: list[str]) -> str:
    """Line comments.

    A backslash at the end of one, or its trigraph, would swallow the next line.
    """
    return "\n".join(
        re.sub(r"(\\|\?\?/)$", r"\1.", f"// {printable(line)}".rstrip()) for line in lines
    )


def docstring(lines: list[str]) -> str:
    """A docstring for a function's body."""
    escaped = [printable(line).replace("\\", "\\\\").replace('"""', '\\"\\"\\"') for line in lines]
    return textwrap.indent('"""' + "\n".join(escaped) + '\n"""', "    ")


def description(contract: Contract) -> list[str]:
    """The brief and the support matrix, wrapped."""
    lines = [*textwrap.wrap(contract.brief, _WIDTH), ""]
    for label, fact in facts(contract):
        lines += textwrap.wrap(f"{label}: {fact}", _WIDTH, subsequent_indent="    ")
    return lines
