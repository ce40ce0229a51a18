"""Writes the manual's reference pages, from the contracts and from the public rules' docstrings."""

import argparse
import ast
import itertools
import os
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from opwright.contract import load

OPERATORS, RULES = "operator_reference.md", "rule_reference.md"
UPDATE = "tools/bazel run //docs:update_reference"
_OPERATORS_OPENING = f"""\
# Operator reference

Each entry is also the operator's docstring:

```python
from opwright import ops

print(ops.softmax.__doc__)
```

[Operators](operators.md) and [Images](images.md) show how to call them. Errors are measured in
[ULP](testing.md#comparison). `{UPDATE}` writes this page.
"""
_ENTRY = re.compile(r"(\*{0,2}\w+): (.*)|((?::|//)\S+(?:, \S+)*) {2,}(.*)")


def operators_page(contracts: Iterable[Path]) -> str:
    """The page that op_library generated from each contract is in the contract's folder."""
    paths = {load(path).name: path for path in contracts}
    names = sorted(paths)
    index = ", ".join(f"[`{name}`](#{name})" for name in names)
    sections = ("#" + paths[name].with_name(f"{name}.md").read_text("utf-8") for name in names)
    return "\n".join([_OPERATORS_OPENING, f"{index}\n", *sections])


def _prose(lines: Iterable[str]) -> str:
    """As one line. Code spans stay, a page's path becomes a link, and all else is plain text."""
    pieces = re.split(r"(`[^`]+`)", " ".join(line.strip() for line in lines))
    escaped = (re.sub(r"[\\*<>\[\]]", r"\\\g<0>", piece) for piece in pieces[::2])
    pieces[::2] = [re.sub(r"\bdocs/(\w+\.md)", r"[\1](\1)", piece) for piece in escaped]
    return "".join(pieces)


def _outline(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each of the least indented lines, with the lines that are indented below it."""
    lines = textwrap.dedent("\n".join(lines)).split("\n")
    starts = [k for k, line in enumerate(lines) if line[:1].strip()]
    for start, end in itertools.pairwise([*starts, len(lines)]):
        yield lines[start], lines[start + 1 : end]


def _entries(lines: list[str]) -> Iterator[str]:
    """`name: text` or `:target  text`. After a blank line, one may have groups of its own."""
    for first, below in _outline(lines):
        if not (entry := _ENTRY.fullmatch(first)):
            yield f"\n#### {first}\n"
            yield from _entries(below)
            continue
        name, start = entry[1] or entry[3], entry[2] or entry[4]
        own = list(itertools.takewhile(str.strip, below))
        yield f"- `{name.replace(', ', '`, `')}`: {_prose([start, *own])}"
        yield from _entries(below[len(own) :])


def _docstring(text: str) -> Iterator[str]:
    paragraph: list[str] = []
    for first, below in _outline([*text.split("\n"), ""]):
        body = textwrap.dedent("\n".join(below)).strip("\n")
        is_heading = bool(body and not paragraph and re.fullmatch(r"\w+:", first))
        paragraph.append(first)
        if not below:
            continue
        yield f"### {first[:-1]}" if is_heading else _prose(paragraph)
        paragraph = []
        if is_heading and first == "Returns:":
            yield _prose(body.split("\n"))
        elif is_heading and _ENTRY.match(body):
            yield "\n".join(_entries(below))
        elif body:
            yield f"```starlark\n{body}\n```"


def rules_page(definitions: Path) -> str:
    """Starlark's syntax is a part of Python's."""
    module = ast.parse(definitions.read_text(encoding="utf-8"))
    parts = [
        "# Rule reference",
        *_docstring(ast.get_docstring(module) or ""),
        f"`{UPDATE}` writes this page from [rules/defs.bzl](../rules/defs.bzl).",
    ]
    for rule in module.body:
        if isinstance(rule, ast.FunctionDef) and not rule.name.startswith("_"):
            signature = ast.unparse(rule.args).replace("=", " = ").replace("'", '"')
            parts += [f"## {rule.name}", f"```starlark\n{rule.name}({signature})\n```"]
            parts += _docstring(ast.get_docstring(rule) or "")
    return "\n\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("definitions", type=Path)
    parser.add_argument("contracts", type=Path, nargs="+")
    options = parser.parse_args()
    pages = {OPERATORS: operators_page(options.contracts), RULES: rules_page(options.definitions)}
    for name, text in pages.items():
        path = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], "docs", name)
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
