"""Reads and extends ops/catalogue.bzl."""

import ast
import json
import re
from pathlib import Path

PATH = Path("ops/catalogue.bzl")
EMPTY = '"""The operators of this workspace, each with its release note."""\n\nCATALOGUE = {}\n'


def _table(text: str) -> ast.Dict:
    try:
        for statement in ast.parse(text).body:
            match statement:
                case ast.Assign([ast.Name("CATALOGUE")], ast.Dict() as table):
                    ast.literal_eval(table)
                    return table
    except (SyntaxError, ValueError):
        pass
    raise ValueError(f'{PATH} must hold a plain dict: CATALOGUE = {{"name": "its release note"}}')


def read(path: Path) -> dict[str, str]:
    """Each operator's release note."""
    return dict(ast.literal_eval(_table(path.read_text(encoding="utf-8-sig"))))


def with_entry(text: str, name: str, note: str) -> str:
    """The file's text with one more entry, in its alphabetical place. All else stays as it is."""
    table = _table(text.removeprefix("\ufeff"))
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = re.split(r"(?<=\n)", text)
    entry = f"    {json.dumps(name)}: {json.dumps(note, ensure_ascii=False)},{newline}"
    if not table.keys and table.lineno == table.end_lineno:
        lines[table.lineno - 1] = lines[table.lineno - 1].replace("{}", f"{{{newline}{entry}}}")
        return "".join(lines)

    later = [
        key.lineno for key in table.keys if isinstance(key, ast.Constant) and str(key.value) > name
    ]
    at = min(later, default=table.end_lineno or 0) - 1
    while later and lines[at - 1].lstrip().startswith("#"):
        at -= 1  # a comment stays with the entry below it
    result = "".join([*lines[:at], entry, *lines[at:]])
    try:
        if name in ast.literal_eval(_table(result.removeprefix("\ufeff"))):
            return result
    except ValueError:
        pass
    raise ValueError(f"{PATH} needs each entry on a line of its own, with a comma after it")
