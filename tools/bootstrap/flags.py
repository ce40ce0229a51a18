"""The flags that Bazel will see, from its command line and its usual bazelrc files."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

_BUILDING = ("build", "test", "run", "coverage")
_MOST_DEPTH = 16  # Bazel reports a cycle itself


def _lines(file: Path, workspace: Path, depth: int = 0) -> Iterator[list[str]]:
    text = file.read_text(errors="replace") if file.is_file() and depth < _MOST_DEPTH else ""
    for line in text.replace("\\\n", "").splitlines():
        with suppress(ValueError):  # and an open quote
            match shlex.split(line, comments=True):
                case ["import" | "try-import", path]:
                    named = workspace / path.replace("%workspace%", str(workspace))
                    yield from _lines(named, workspace, depth + 1)
                case [_, *_] as words:
                    yield words


def _joined(words: list[str]) -> Iterator[tuple[str, str]]:
    """Names and values, of `--name=value` and `--name value`."""
    for word, after in pairwise([*words, ""]):
        name, sign, value = word.partition("=")
        yield name, value if sign else after


class Flags:
    """A line counts whichever command it is for."""

    def __init__(self, arguments: list[str], workspace: Path) -> None:
        end = arguments.index("--") if "--" in arguments else len(arguments)
        self._own, self._rest = arguments[:end], arguments[end:]
        self.command = next((word for word in self._own if not word.startswith("-")), "")
        self.builds = bool(set(self._own) & set(_BUILDING))
        self._configs: dict[str, list[str]] = defaultdict(list)
        for file in (workspace / ".bazelrc", Path.home() / ".bazelrc"):
            for head, *words in _lines(file, workspace):
                self._configs[head.partition(":")[2]] += words
        self._flags = list(self._expanded(self._configs[""] + self._own))

    def _expanded(self, words: list[str], depth: int = 0) -> Iterator[tuple[str, str]]:
        for name, value in _joined(words):
            yield name, value
            if name == "--config" and value and depth < _MOST_DEPTH:
                yield from self._expanded(self._configs[value], depth + 1)

    def values(self, name: str) -> list[str]:
        return [value for flag, value in self._flags if flag == name]

    def has_config(self, *names: str) -> bool:
        return not set(names).isdisjoint(self.values("--config"))

    def followed_by(self, more: list[str]) -> list[str]:
        """The command line, with flags that override all others."""
        return [*self._own, *more, *self._rest]
