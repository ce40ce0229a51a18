"""Users' text, made safe for a terminal or a page."""

import re


def printable(line: str) -> str:
    return "".join(char if char.isprintable() else " " for char in line)


def quoted(text: object) -> str:
    line = printable(str(text))
    return f"`{line if len(line) <= 80 else line[:77] + '...'}`"


def markdown(text: str) -> str:
    """Text for a paragraph or a table cell. Code spans stay; markup of any other kind does not."""

    def escaped(piece: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|#&!]", r"\\\g<0>", piece)

    pieces = re.split(r"(`[^`]+`)", printable(text))
    pieces[::2] = map(escaped, pieces[::2])
    # A bar would end a table's cell, even in a code span.
    pieces[1::2] = [f"<code>{escaped(s[1:-1])}</code>" if "|" in s else s for s in pieces[1::2]]
    return "".join(pieces)
