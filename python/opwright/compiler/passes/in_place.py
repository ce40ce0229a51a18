"""Computes the new value of a mutated input in that input, where nothing needs the old one."""

from collections import defaultdict
from collections.abc import Sequence

from opwright.compiler import rewrite
from opwright.compiler.ir import Buffer, Node, Store


def _overwrites_safely(first: Node, value: Buffer, given: Buffer) -> bool:
    if not (isinstance(first, Store) and first.is_map and first.target is value):
        return False
    loads = [load for load in rewrite.loads([first.value]) if load.detail is given]
    return all(load.indices == first.indices for load in loads)


def write_in_place(nodes: Sequence[Node]) -> list[Node]:
    """A cache that gains one row is then not copied twice."""
    first_write: dict[Buffer, int] = {}
    last_read: dict[Buffer, int] = defaultdict(int)
    for position, node in enumerate(nodes):
        last_read.update(dict.fromkeys(node.reads, position))
        for buffer in node.writes:
            first_write.setdefault(buffer, position)
    dropped: set[int] = set()
    for position, node in enumerate(nodes):
        if not (
            isinstance(node, Store) and node.target.role == "input" and node.value.op == "load"
        ):
            continue
        given, value = node.target, node.value.detail
        if value.role != "temporary" or value.base or first_write[given] != position:
            continue
        start = first_write[value]
        is_whole = value.shape == given.shape and node.value.indices == node.indices
        if not is_whole or value.dtype != given.dtype or value.strides is not None:
            continue
        first = nodes[start]
        if last_read[given] <= start and _overwrites_safely(first, value, given):
            assert isinstance(first, Store)
            value.base, value.strides = given, given.strides
            is_unchanged = first.value is given[first.indices]
            dropped |= {position, start} if is_unchanged else {position}
            # It shares memory now, so it must not pass for a map that owns its target.
            first.is_map = False
    return [node for position, node in enumerate(nodes) if position not in dropped]
