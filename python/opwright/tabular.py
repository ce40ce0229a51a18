"""Rows of text as a table. The first row is the header."""

from collections.abc import Sequence

from tabulate import DataRow, Line, TableFormat, tabulate

Rows = Sequence[Sequence[object]]

_ROW = DataRow("| ", " | ", " |")
_UNPADDED = TableFormat(None, Line("|---", "", "|---", "|"), None, None, _ROW, _ROW, 0, None)


def aligned(rows: Rows, left: int, style: str = "plain") -> str:
    """The first `left` columns are text, and the others figures, which are shown as they are given.

    `style` is "plain", "pipe" for Markdown, or "html". Only "html" escapes the cells.
    """
    return tabulate(
        rows,
        "firstrow",
        style,
        disable_numparse=True,
        colglobalalign="right",
        colalign=["left"] * left,
    )


def unpadded(rows: Rows) -> str:
    """Markdown, from cells that are Markdown already. A long cell does not widen the other rows."""
    return tabulate(rows, "firstrow", _UNPADDED, disable_numparse=True, stralign=None)
