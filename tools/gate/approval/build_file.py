"""Sets an operator's `fingerprint` in its BUILD file. All else stays as it is."""

import ast
import codecs
import re


def _call_of(text: bytes, name: str) -> ast.Call | None:
    try:
        calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    except SyntaxError:
        return None
    named = [
        call
        for call in calls
        if any(k.arg == "name" and ast.unparse(k.value) == repr(name) for k in call.keywords)
    ]
    return named[0] if len(named) == 1 else None


def with_fingerprint(text: bytes, name: str, fingerprint: str) -> bytes | None:
    """None unless one call has `name = "NAME"`, which a loop or a macro may work out."""
    mark = codecs.BOM_UTF8 * text.startswith(codecs.BOM_UTF8)
    text = text.removeprefix(mark)
    if not (call := _call_of(text, name)):
        return None
    lines = text.splitlines(keepends=True)

    def offset(line: int | None, column: int | None = 0) -> int:
        return sum(map(len, lines[: (line or 1) - 1])) + (column or 0)

    field = f'fingerprint = "{fingerprint}"'.encode()
    if old := next((k for k in call.keywords if k.arg == "fingerprint"), None):
        start, end = offset(old.lineno, old.col_offset), offset(old.end_lineno, old.end_col_offset)
        return mark + text[:start] + field + text[end:]

    # In buildifier's order, which is alphabetical after the name. `**fields` comes last.
    later = (k for k in call.keywords if k.arg != "name" and (k.arg or "z") > "fingerprint")
    following = next(later, call.keywords[-1])
    line, indent = following.lineno, lines[following.lineno - 1][: following.col_offset]
    if indent.strip():
        at = offset(line, following.col_offset)
        return mark + text[:at] + field + b", " + text[at:]
    while re.match(rb"\s*#", lines[line - 2]):
        line -= 1  # a comment stays with the field below it
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    return mark + text[: offset(line)] + indent + field + b"," + newline + text[offset(line) :]
