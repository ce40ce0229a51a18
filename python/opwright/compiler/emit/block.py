"""The body of a C function as it is written: its lines, names and scopes."""

import contextlib
from collections import ChainMap, Counter
from collections.abc import Iterator
from typing import Any

from opwright.compiler.index import Atom, Symbol
from opwright.compiler.ir import Buffer
from opwright.compiler.operations import Operation


class Block:
    def __init__(self, written: set[Buffer]) -> None:
        self.lines: list[str] = []
        self.values: ChainMap[Any, str] = ChainMap()  # what is at hand in the present scope
        self.names: dict[Atom, str] = {}  # of the loop variables, and a row's quotients
        # The parameters, named by first use, so that kernels that do the same read the same.
        self.buffers: dict[Buffer, str] = {}
        self.symbols: dict[Symbol, str] = {}
        self.headers: set[str] = set()
        self.sources: set[str] = set()
        self._written = written
        self._counts: Counter[str] = Counter()
        self._depth = 1

    def line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text)

    def use(self, operation: Operation) -> None:
        self.headers.add(operation.header)
        self.sources.add(operation.source)

    def fresh(self, stem: str) -> str:
        self._counts[stem] += 1
        return f"{stem}{self._counts[stem] - 1}"

    def let(self, c_type: str, text: str) -> str:
        name = self.fresh("t")
        self.line(f"const {c_type} {name} = {text};")
        return name

    @contextlib.contextmanager
    def scope(self, opening: str, closing: str = "}") -> Iterator[None]:
        if opening.startswith("else"):
            self.lines[-1] += " " + opening
        else:
            self.line(opening)
        self._depth += 1
        self.values = self.values.new_child()
        yield
        self.values = self.values.parents
        self._depth -= 1
        self.line(closing)

    def buffer(self, buffer: Buffer) -> str:
        if buffer not in self.buffers:
            stem = "out" if buffer in self._written else "in"
            self.buffers[buffer] = self.fresh("row" if buffer.role == "local" else stem)
        return self.buffers[buffer]

    def symbol(self, symbol: Symbol) -> str:
        if symbol not in self.symbols:
            self.symbols[symbol] = self.fresh("size")
        return self.symbols[symbol]
