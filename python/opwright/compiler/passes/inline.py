"""Puts the definition of a map where it is read, and drops what nothing reads."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.expr import Expr
from opwright.compiler.ir import Buffer, Node, Origin, Store

_MOST_MERGED = 128  # operations in one expression, which bounds the recursion and gcc's time
_MOST_NESTED = 32  # quotients and loads in one position, which each reshape or gather multiplies
_CHEAP = 8


class Writes:
    """Where in a list of nodes the memory of each buffer is written."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.positions: dict[Buffer, list[int]] = defaultdict(list)
        for position, node in enumerate(nodes):
            for buffer in node.writes:
                self.positions[buffer.storage].append(position)

    def change(self, buffers: Iterable[Buffer], after: int, until: int) -> bool:
        found = (self.positions[buffer.storage] for buffer in buffers)
        return any(bisect.bisect(at, after) != bisect.bisect(at, until) for at in found)


def live(nodes: Sequence[Node], is_wanted: Callable[[Node], bool]) -> list[Node]:
    """The wanted nodes, and those that they need."""
    needed: set[Buffer] = set()
    kept: list[Node] = []
    for node in reversed(nodes):
        if is_wanted(node) or any(buffer.storage in needed for buffer in node.writes):
            needed.update(buffer.storage for buffer in node.reads)
            kept.append(node)
    return kept[::-1]


@dataclass(eq=False)
class _Root:
    """A store that stays, with what is merged into it."""

    store: Store
    position: int
    merged: dict[Expr, Expr] = field(default_factory=dict)
    origins: list[Origin] = field(default_factory=list)
    operations: int = 0


def _is_plain_copy(root: _Root, load: Expr) -> bool:
    """Whether the root is there only to give this very load an address."""
    value = root.store.value
    while value in root.merged:
        value = root.merged[value]
    return value is load and root.store.is_kept


def _nesting(load: Expr) -> int:
    atoms = (atom for node in rewrite.walk([load]) for i in node.indices for atom in ix.atoms(i))
    return sum(bool(atom.free) and not isinstance(atom, ix.Var) for atom in atoms)


def _pays(store: Store, uses: dict[tuple[_Root, Expr], int]) -> bool:
    if store.value.free and any(_nesting(load) > _MOST_NESTED for _, load in uses):
        return False
    if store.value.op in ("load", "const", "index"):
        return True
    if any(root.operations >= _MOST_MERGED for root, _ in uses):
        return False
    if not store.reads and rewrite.cost([store.value]) <= _CHEAP:
        return True
    ((root, load), times), *others = uses.items()
    if others or times > ix.hint(store.iterations) * 1.25:
        return False
    # A reshape for a call is free if the map keeps its own shape, and its rows with it.
    is_bare = all(i == 0 or i in root.store.indices for i in load.indices)
    return is_bare or not _is_plain_copy(root, load)


def inline(nodes: Sequence[Node]) -> list[Node]:
    """Goes backwards, so that it knows every reader of a map when it decides on that."""
    writes = Writes(nodes)
    uses: dict[Buffer, dict[tuple[_Root, Expr], int]] = defaultdict(dict)
    called: set[Buffer] = set()
    kept: list[Node | _Root] = []

    def note(root: _Root, values: list[Expr], times: int) -> None:
        for node, repeats in rewrite.repeats(values).items():
            if node.op == "load":
                found = uses[node.detail]
                found[root, node] = max(found.get((root, node), 0), times * repeats)

    for position, node in reversed(list(enumerate(nodes))):
        is_needed = any(b in called or b.role != "temporary" for b in node.writes)
        if not (node.is_effect or is_needed or any(uses[buffer] for buffer in node.writes)):
            continue
        if not isinstance(node, Store):
            called.update(node.reads)
            kept.append(node)
            continue
        readers = uses[node.target]
        if (
            node.is_map
            and not (node.is_kept or node.is_effect or is_needed)
            and _pays(node, readers)
            and not writes.change(node.reads, position, max(r.position for r, _ in readers))
        ):
            own_operations = sum(bool(part.args) for part in rewrite.walk([node.value]))
            for (root, load), times in readers.items():
                at = [i for i, own in zip(load.indices, node.indices, strict=True) if own != 0]
                value = rewrite.Rewriter(dict(zip(node.variables, at, strict=True)))(node.value)
                root.merged[load] = value
                root.origins += node.origins * (value.op != "load")
                root.operations += own_operations
                note(root, [value], times)
        else:
            kept.append(root := _Root(node, position))
            note(root, node.roots, ix.hint(node.iterations))
    return [_finished(item) if isinstance(item, _Root) else item for item in reversed(kept)]


def _finished(root: _Root) -> Store:
    store = root.store
    own = () if store.value.op == "load" and store.is_map and root.origins else store.origins
    origins = tuple(dict.fromkeys([*reversed(root.origins), *own]))
    store = store.rewritten(rewrite.Rewriter(before=root.merged), origins=origins)
    # A check that the indices' ranges have proved is gone.
    store.is_effect &= any(node.op == "check" for node in rewrite.walk([store.value]))
    return store
