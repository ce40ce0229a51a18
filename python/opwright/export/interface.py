"""What the header says of the inputs and the outputs, and how the graph gets its sizes."""

import math
from dataclasses import dataclass
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch.fx import Node

from opwright.compiler.passes.memory import rounded
from opwright.contract.dtypes import DTYPES, HALVES, Dtype
from opwright.export import names
from opwright.export.capture import Captured
from opwright.export.dimensions import Dimensions, expression
from opwright.export.errors import ExportError
from opwright.export.trace import Traced
from opwright.frontend.lowering import dtype_of
from opwright.frontend.nodes import value_of
from opwright.frontend.outer import as_pairs
from opwright.frontend.segment import Segment


@dataclass(frozen=True)
class Port:
    name: str
    node: Node
    dtype: Dtype
    shape: list[str]  # as C
    summary: str
    most_elements: int
    position: int | None  # among the graph's tensors; None for an input that nothing reads
    is_changed: bool  # in place

    @property
    def c_type(self) -> str:
        return "uint16_t" if self.dtype.name in HALVES else self.dtype.stored


@dataclass(frozen=True)
class StatePart:
    port: Port
    offset: int
    bytes: int


@dataclass(frozen=True)
class State:
    """The buffers that the model changes, in one block of the caller's memory."""

    parts: list[StatePart]
    bytes: int


def _port(
    name: str, node: Node, position: int | None, dimensions: Dimensions, is_changed: bool = False
) -> Port:
    fake = as_pairs(value_of(node))
    dtype, sizes = dtype_of(fake), [expression(n) for n in fake.shape]
    summary = f"{dtype} [{', '.join(map(dimensions.text, sizes))}]"
    most = math.prod(dimensions.bounds(size)[1] for size in sizes)
    shape = list(map(dimensions.code, sizes))
    return Port(name, node, DTYPES[dtype], shape, summary, most, position, is_changed)


def ports(
    captured: Captured, traced: Traced, segment: Segment, dimensions: Dimensions
) -> tuple[list[Port], list[Port]]:
    positions = {source: k for k, source in enumerate(segment.sources)}
    given = {
        node: argument.label
        for node, argument in traced.arguments.items()
        if argument.kind == "input" and isinstance(argument.traced, torch.Tensor)
    }
    inputs = zip(names.fields(given.values(), "input"), given, strict=True)
    labels = names.fields((captured.output_labels[k] for k in traced.outputs), "output")
    outputs = enumerate(zip(labels, traced.outputs.values(), strict=True), len(positions))
    return (
        [_port(name, n, positions.get(n), dimensions, n in traced.changes) for name, n in inputs],
        [_port(name, node, position, dimensions) for position, (name, node) in outputs],
    )


def state(traced: Traced, segment: Segment, dimensions: Dimensions) -> State:
    held = {n: traced.arguments[n] for n in traced.changes if traced.arguments[n].kind != "input"}
    labels = names.fields((argument.label for argument in held.values()), "buffer")
    parts, offset = [], 0
    for name, (node, argument) in zip(labels, held.items(), strict=True):
        port = _port(name, node, segment.sources.index(node), dimensions, is_changed=True)
        parts.append(StatePart(port, offset, argument.value.nbytes))
        offset += rounded(argument.value.nbytes)
    return State(parts, offset)


def sizes(assumed: list[sympy.Basic], segment: Segment, dimensions: Dimensions) -> dict[str, Any]:
    """For the templates: the conditions to check, and the graph's integers and floats."""
    symbols = segment.sizes.symbols
    # The compiler relies on these, and a size of 1 may break them.
    floors = [
        sympy.Ge(expr, symbol.low)
        for expr, symbol in symbols.items()
        if symbol.low is not None and not expr.is_Symbol
    ]
    conditions = list(dimensions.may_fail([*assumed, *floors]))
    for condition in conditions:
        if not dimensions.value(condition):
            raise ExportError(f"the example's sizes do not satisfy {dimensions.text(condition)}")
    return {
        "dimensions": list(dimensions),
        "conditions": [
            {"code": dimensions.code(c), "text": dimensions.text(c)} for c in conditions
        ],
        "symbols": list(map(dimensions.code, symbols)),
        "reals": [
            (position, dimensions.code(source))
            for position, source in enumerate(segment.sources)
            if not isinstance(source, Node)
        ],
    }
