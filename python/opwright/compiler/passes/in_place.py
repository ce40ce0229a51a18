"""Computes the new value of a mutated input in that input, where nothing needs the old one."""

from collections.abc import Sequence

from opwright.compiler import rewrite
from opwright.compiler.ir import Buffer, Node, Store
from opwright.compiler.passes.inline import Writes


def _overwrites_safely(first: Node, value: Buffer, given: Buffer) -> bool:
    if not (isinstance(first, Store) and first.is_map and first.target is value):
        return False
    loads = [load for load in rewrite.loads([first.value]) if load.detail is given]
    return all(load.indices == first.indices for load in loads)


def _copied(node: Node) -> Buffer | None:
    """The temporary that a store copies whole, if it is free to lie where the copy does."""
    if not (isinstance(node, Store) and node.value.op == "load"):
        return None
    source, target = node.value.detail, node.target
    is_whole = source.shape == target.shape and node.value.indices == node.indices
    is_free = source.role == "temporary" and not (source.base or source.strides or source.is_fixed)
    return source if is_whole and is_free and source.dtype == target.dtype else None


def write_in_place(nodes: Sequence[Node]) -> list[Node]:
    """A cache that gains one row is then not copied at all."""
    writes = Writes(nodes).positions
    last_read = {buffer: position for position, node in enumerate(nodes) for buffer in node.reads}
    dropped: set[int] = set()
    for given in [buffer for buffer in writes if buffer.role == "input"]:
        # Back from the write to the input, through each copy that leads to it.
        copy = writes[given][0]
        while (value := _copied(nodes[copy])) and writes[value][-1] < copy:
            start = writes[value][0]
            first = nodes[start]
            if last_read.get(given, 0) > start or not _overwrites_safely(first, value, given):
                break
            assert isinstance(first, Store)
            value.base, value.strides = given, given.strides
            is_unchanged = first.value is given[first.indices]
            dropped |= {copy, start} if is_unchanged else {copy}
            # It shares memory now, so it must not pass for a map that owns its target.
            first.is_map = False
            if len(writes[value]) > 1:  # what it was copied from keeps the earlier value
                break
            copy = start
    return [node for position, node in enumerate(nodes) if position not in dropped]
