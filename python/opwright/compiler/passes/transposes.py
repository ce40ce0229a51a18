"""Hands the copies that transpose to the runtime, which does them in tiles."""

from opwright.compiler import index as ix
from opwright.compiler.ir import Buffer, Call, Node, Store
from opwright.compiler.passes.loops import with_joined_loops

_SMALLEST = 2048
_MOST_DIMS = 16  # OW_MAX_DIMS


def tile_transpose(store: Store) -> Node:
    if not store.is_copy:
        return store
    copy = with_joined_loops(store)
    if ix.hint(copy.iterations) < _SMALLEST or not 1 < len(copy.variables) <= _MOST_DIMS:
        return store
    views = []
    for access in (copy.value, copy.place):
        steps = [ix.step(access.indices[0], var) for var in copy.variables]
        strides = tuple(step for step in steps if step is not None)
        offset = ix.by_variables(access.indices[0]).get((), 0)
        if len(strides) < len(steps) or ix.DATA in access.free:
            return store
        shape = tuple(var.extent for var in copy.variables)
        views.append(Buffer(shape, store.target.dtype, strides, base=access.detail, offset=offset))
    steps = list(views[0].strides or ())
    if steps[-1] in (0, 1) or 1 not in steps:
        return store
    return Call("calls/copy", {"source": views[0]}, {"target": views[1]}, {}, store.origins)
