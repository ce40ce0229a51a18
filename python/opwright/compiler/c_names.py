"""Finds and changes the names in an author's C, so that several files can share a program."""

import re
from collections.abc import Callable

_TOKEN = re.compile(
    r"""//(?:\\\n|.)* | /\*(?s:.*?)\*/ | \#[ \t]*(?:include|pragma)\b.*
    | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | \.?\d[\w.]*
    | (?P<name>[A-Za-z_]\w*) | \S""",
    re.VERBOSE,
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?:define[ \t]+(\w+))?(?:\\\n|.)*", re.MULTILINE)
# What may stand where a declaration has its name, and is none of the file's own.
_GIVEN = re.compile(
    r"_[A-Z_]\w*|(ow|OW)_\w+|u?int\w+_t|size_t|void|bool|char|short|int|long|float|double"
    r"|(un)?signed|const|struct|union|enum|typeof|static_assert|alignas"
)


def renamed(text: str, rename: Callable[[str], str]) -> str:
    """Comments, strings and the paths of includes stay."""
    return _TOKEN.sub(lambda token: rename(token[0]) if token["name"] else token[0], text)


def declared(text: str) -> set[str] | None:
    """The macros, and the names at file scope. None if macros make some of those."""
    bare = _TOKEN.sub(lambda token: " " if token[0][:2] in ("//", "/*") else token[0], text)
    macros = set(_DIRECTIVE.findall(bare)) - {""}
    if "##" in bare:
        return None
    tokens = [token[0] for token in _TOKEN.finditer(_DIRECTIVE.sub("", bare))]
    names: set[str] = set()
    opened: list[str] = []
    is_value = False
    for k, token in enumerate(tokens[:-1]):
        is_outermost = opened in ([], ["enum"])
        if token in ("(", "[", "{"):
            opened.append("enum" if token == "{" and "enum" in tokens[max(k - 2, 0) : k] else token)
        elif token in (")", "]", "}"):
            is_value &= opened != ["enum"]
            del opened[-1:]
        elif is_outermost and token in ("=", ",", ";"):
            is_value = token == "="
        elif token.isidentifier() and not is_value and not _GIVEN.fullmatch(token):
            is_pointer = opened == ["("] and tokens[k - 2 : k] == ["(", "*"]
            if is_pointer or (is_outermost and tokens[k + 1] in {*"([{=,;}", "__attribute__"}):
                names.add(token)
    return None if names & macros else names | macros
