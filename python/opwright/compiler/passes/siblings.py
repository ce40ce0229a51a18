"""Joins the quantised layers that read one input, such as attention's three projections.

The input is then rounded once, and the threads meet once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from opwright.compiler.ir import Buffer, Call, Node


def _input_of(node: Node) -> Any:
    if not (isinstance(node, Call) and node.template == "calls/quantized"):
        return None
    x = node.inputs["x"]
    return x.storage, x.start, x.shape, x.strides, node.attributes["bits"]


def _can_pass(call: Node, other: Node) -> bool:
    reads, writes = ({x.storage for x in buffers} for buffers in (call.reads, call.writes))
    return (reads | writes).isdisjoint(x.storage for x in other.writes) and writes.isdisjoint(
        x.storage for x in other.reads
    )


def _joined(first: Any, later: Any) -> Call:
    count = first.attributes["count"]

    def renumbered(buffers: Mapping[str, Buffer]) -> dict[str, Buffer]:
        return {f"{name[:-1]}{count}": x for name, x in buffers.items() if name != "x"}

    return replace(
        first,
        inputs={**first.inputs, **renumbered(later.inputs)},
        results={**first.results, **renumbered(later.results)},
        attributes={**first.attributes, "count": count + 1},
    )


def join_siblings(nodes: Sequence[Node]) -> list[Node]:
    """A later layer moves up to the first, if it commutes with all that it passes."""
    result: list[Node] = []
    latest: dict[Any, int] = {}
    for node in nodes:
        key = _input_of(node)
        if key in latest and all(_can_pass(node, other) for other in result[latest[key] :]):
            result[latest[key]] = _joined(result[latest[key]], node)
            continue
        if key:
            latest[key] = len(result)
        result.append(node)
    return result
