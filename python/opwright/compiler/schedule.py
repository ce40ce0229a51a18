"""Runs the passes: from a graph to the steps that are printed."""

from collections.abc import Sequence
from dataclasses import dataclass

from opwright.compiler.ir import Buffer, Graph, Node, Step, Store
from opwright.compiler.passes import epilogue, fuse, in_place, inline, layout, loops, memory
from opwright.compiler.passes.siblings import join_siblings
from opwright.compiler.passes.transposes import tile_transpose
from opwright.compiler.passes.verify import verify


@dataclass(frozen=True)
class Function:
    steps: list[Step]
    arena: memory.Arena


@dataclass(frozen=True)
class Schedule:
    graph: Graph
    run: Function
    prepare: Function  # packs the weights

    @property
    def prepared(self) -> list[Buffer]:
        return [b for step in self.prepare.steps for b in step.writes if b.role == "prepared"]


def _packs(node: Node) -> bool:
    return any(buffer.role == "prepared" for buffer in node.writes)


def _is_seen(node: Node) -> bool:
    return node.is_effect or any(b.storage.role in ("input", "output") for b in node.writes)


def _function(nodes: Sequence[Node], hosts: Sequence[Buffer] = ()) -> Function:
    shaped: list[Node] = []
    for node in epilogue.attach_epilogues(join_siblings(nodes)):
        if not isinstance(node, Store):
            shaped.append(node)
        elif len(pieces := loops.shape_loops(node)) == 1:
            shaped.append(tile_transpose(pieces[0]))
        else:
            shaped += pieces
    steps = fuse.fuse(shaped)
    verify("fusion", steps)
    return Function(steps, memory.plan(steps, hosts))


def schedule(graph: Graph, has_aligned_outputs: bool = False) -> Schedule:
    nodes = inline.inline(graph.nodes)
    verify("inlining", nodes)
    nodes = layout.lay_out(in_place.write_in_place(nodes))
    nodes = [layout.with_addresses(node) if isinstance(node, Store) else node for node in nodes]
    run = inline.live([node for node in nodes if not _packs(node)], _is_seen)
    hosts = graph.outputs if has_aligned_outputs else []
    return Schedule(graph, _function(run, hosts), _function(inline.live(nodes, _packs)))
