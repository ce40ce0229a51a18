"""What the tables assume of tabulate."""

from opwright.tabular import aligned, unpadded

ROWS = [("case", "time"), ("007", "1.50"), ("1e3", "1,000.0")]


def test_what_looks_like_a_number_is_shown_as_given():
    assert aligned(ROWS, 1).splitlines()[1:] == ["007        1.50", "1e3     1,000.0"]
    assert unpadded(ROWS).splitlines()[2:] == ["| 007 | 1.50 |", "| 1e3 | 1,000.0 |"]


def test_markdown_is_neither_padded_nor_escaped_again():
    """A MEMORY.md is current only if it has these very bytes."""
    assert unpadded([("", "b"), (r"x \| y", "")]) == "|  | b |\n|---|---|\n| x \\| y |  |"
    assert unpadded([("a", "b")]) == "| a | b |\n|---|---|"


def test_html_keeps_text_as_text():
    html = aligned([("<i>",), ("<b> & c",)], 1, "html")
    assert "<th>&lt;i&gt;" in html
    assert "<td>&lt;b&gt; &amp; c" in html
