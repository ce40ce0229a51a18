"""Moves the map that alone reads a layer's result into that layer, where it works in place."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.expr import Expr
from opwright.compiler.index import Var
from opwright.compiler.ir import Buffer, Call, Node, Store
from opwright.compiler.passes.layout import pace


def _as_epilogue(store: Store, result: Buffer, columns: int) -> Store | None:
    nodes = list(rewrite.walk([store.value]))
    if (
        not store.is_map
        or store.target.dtype != result.dtype
        or store.iterations != result.numel
        or any(node.op == "reduce" for node in nodes)
        or any(n.op == "load" and n.detail is result and n.indices != store.indices for n in nodes)
    ):
        return None
    row, column = Var(result.numel // columns), Var(columns)
    flat = row.index * columns + column.index
    order = sorted(store.variables, key=lambda var: -pace(store.indices[0], var))
    at = ix.unflatten(flat, [var.extent for var in order])

    def in_place(node: Expr) -> Expr:
        is_result = node.op == "load" and node.detail is result
        return ex.make("load", node.dtype, (), node.indices, store.target) if is_result else node

    rewriter = rewrite.Rewriter(dict(zip(order, at, strict=True)), after=in_place)
    moved = store.rewritten(rewriter, variables=(row, column))
    steps = [ix.step(load.indices[0], column) for load in rewrite.loads([moved.value])]
    return moved if moved.indices == (flat,) and all(step in (0, 1) for step in steps) else None


def attach_epilogues(nodes: Sequence[Node]) -> list[Node]:
    """The layer moves down to where its reader is, since that may read later results too."""
    readers = Counter(b for node in nodes for b in {b.storage for b in node.reads})
    last_write: dict[Buffer, int] = {}
    result: dict[int, Node] = {}
    for position, node in enumerate(nodes):
        result[position] = node
        sources = [last_write[b] for b in node.reads if b in last_write and readers[b] == 1]
        for earlier in sorted(sources, reverse=True) if isinstance(node, Store) else ():
            layer = result.get(earlier)
            if not (isinstance(layer, Call) and "columns" in layer.attributes) or layer.epilogue:
                continue
            y = layer.results["y"]
            is_own = y.role == "temporary" and not y.base
            if not is_own or any(last_write.get(b.storage, -1) > earlier for b in layer.reads):
                continue
            assert isinstance(node, Store)
            if epilogue := _as_epilogue(node, y, layer.attributes["columns"]):
                y.base = node.target
                del result[earlier]
                origins = (*layer.origins, *node.origins)
                result[position] = replace(layer, epilogue=epilogue, origins=origins)
                break
        last_write.update((buffer.storage, position) for buffer in node.writes)
    return list(result.values())
