"""A YAML file as a tree of text, in which every value knows its line.

Scalars stay text, for the reader to interpret. YAML 1.1 would make `N` false and `1e-5` a string.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from opwright.contract.text import quoted
from opwright.modules.faults import Faults

MAX_BYTES = 128 * 1024
MAX_DEPTH = 24
MAX_VALUES = 20_000  # with each alias counted as all that it stands for
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Node:
    line: int
    value: "str | list[Node] | dict[str, Node] | None"
    height: int = 0


class _RefusedError(Exception):
    def __init__(self, line: int, rule: str, problem: str, fix: str) -> None:
        self.fault = line, rule, problem, fix


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], faults: Faults) -> None:
        self._events, self._faults = events, faults
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._count = 0

    def node(self, event: yaml.Event, depth: int = 0) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        assert event.start_mark
        line, before = event.start_mark.line + 1, self._count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                problem = f"the alias {quoted(event.anchor)} names nothing that ends before it"
                raise _RefusedError(line, "format", problem, "define the anchor earlier")
            node, count = self._anchors[event.anchor]
            self._charge(line, count, depth + node.height)
            return node
        self._charge(line, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            node = Node(line, None if event.value in _NULLS and not event.style else event.value)
        else:
            items = []
            while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
                items.append(self.node(inner, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            height = 1 + max((item.height for item in items), default=0)
            node = Node(line, items if is_list else self._mapping(items), height)
        if event.anchor:
            self._anchors[event.anchor] = node, self._count - before
        return node

    def _charge(self, line: int, count: int, depth: int) -> None:
        self._count += count
        if depth > MAX_DEPTH:
            problem = f"it is nested more than {MAX_DEPTH} deep"
            raise _RefusedError(line, "limit", problem, "flatten it")
        if self._count > MAX_VALUES:
            problem = f"it has more than {MAX_VALUES} values, with its aliases written out"
            raise _RefusedError(line, "limit", problem, "shorten it, or use fewer aliases")

    def _mapping(self, items: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if key.value == "<<":
                for source in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(source.value, dict):
                        raise _RefusedError(key.line, "format", "`<<` has no mapping", "alias one")
                    merged = source.value | merged
            elif not isinstance(key.value, str):
                self._faults.add(key.line, "format", "a key is not text", "write a name")
            elif key.value in own:
                problem = f"the key {quoted(key.value)} is also on line {own[key.value].line}"
                self._faults.add(key.line, "duplicate", problem, "remove one")
            else:
                own[key.value] = replace(value, line=key.line)
        return merged | own


def _root(data: bytes, faults: Faults) -> Node:
    if len(data) > MAX_BYTES:
        raise _RefusedError(1, "limit", f"it is over {MAX_BYTES // 1024} KiB", "shorten it")
    events = yaml.parse(data, yaml.BaseLoader)
    builder = _Builder(events, faults)
    documents = [builder.node(event) for event in events if isinstance(event, yaml.NodeEvent)]
    documents = [document for document in documents if document.value is not None]
    if len(documents) > 1:
        raise _RefusedError(documents[1].line, "format", "a second document starts", "keep one")
    if not documents or not isinstance(documents[0].value, dict):
        fix = "start with `schema_version: 1`, as docs/module_file.md shows"
        raise _RefusedError(1, "format", "it is empty, or not a mapping", fix)
    return documents[0]


def read(path: Path, faults: Faults) -> Node | None:
    """The mapping that the file holds. None if it cannot be read, and `faults` then says why."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    try:
        return _root(data, faults)
    except _RefusedError as error:
        faults.add(*error.fault)
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        faults.add(line, "format", f"it is not text: {error.reason}", "save it as UTF-8")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "indent with spaces, close each bracket, and quote text that has `: ` or ` #`"
        faults.add(line, "format", f"it is not YAML: {error.problem}", fix)
    return None
