"""Groups neighbouring stores into kernels that go row by row.

A row of a softmax or a norm then stays in the cache from its first reduction to its last map.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix, Var
from opwright.compiler.ir import Buffer, Call, Kernel, Node, Step, Store
from opwright.compiler.passes.loops import main_load, with_joined_loops
from opwright.contract.dtypes import DTYPES

GRAIN = 1 << 15  # additions that are worth a thread
_FEWEST_ROWS = 8  # with fewer, one kernel would leave threads idle
_MOST_STAGES = 16
_STACK_BYTES = 64 << 10


def work(store: Store) -> int:
    return ix.hint(store.iterations) * (1 + rewrite.cost(store.roots))


def reduces_along_memory(store: Store) -> bool:
    """Whether vectors are best laid along a reduction, and not along the store's inner loop."""
    for node in rewrite.walk([store.value]):
        load = main_load(node) if node.op == "reduce" else None
        if load is not None and ix.step(load.indices[0], node.detail.variables[-1]) == 1:
            across = ix.step(load.indices[0], store.variables[-1]) if store.variables else None
            if across != 1 and ix.hint(node.detail.variables[-1].extent) >= 8:
                return True
    return False


def _by_rows(store: Store, outer: int, row: Var) -> Store:
    loops = store.variables[:outer]
    at = ix.unflatten(row.index, [var.extent for var in loops])
    rewriter = rewrite.Rewriter(dict(zip(loops, at, strict=True)))
    return store.rewritten(rewriter, variables=store.variables[outer:])


def _row_counts(store: Store, all_loops: bool) -> dict[Ix, int]:
    """Each number of rows that the store can be cut into, and how many of its loops that takes."""
    most = len(store.variables) - (not all_loops and bool(store.variables))
    most = min([most, *(store.variables.index(var) for var in store.ordered)])
    return {ix.product(v.extent for v in store.variables[:n]): n for n in range(most + 1)}


def _accesses(stages: Sequence[Store]) -> list[Expr]:
    return rewrite.loads([root for stage in stages for root in (stage.place, stage.value)])


def _row_lengths(kernel: Kernel) -> dict[Buffer, Ix] | None:
    """For each buffer that is written, the elements that one row owns; None if rows interfere."""
    written, lengths = set(kernel.writes), dict[Buffer, Ix]()
    for load in _accesses(kernel.stages):
        if load.detail not in written:
            continue
        if kernel.row.extent == 1:
            lengths[load.detail] = load.detail.numel
            continue
        length = ix.step(load.indices[0], kernel.row)
        if length is None or lengths.setdefault(load.detail, length) != length:
            return None
        if not ix.is_within(load.indices[0] - kernel.row.index * length, length):
            return None
    return lengths


@dataclass
class _Group:
    stores: list[Store]
    options: list[Kernel]  # the ways to share rows that are left, from the fewest rows

    @staticmethod
    def of(store: Store) -> "_Group":
        counts = _row_counts(store, reduces_along_memory(store))
        rows = [(Var(count), outer) for count, outer in counts.items()]
        return _Group([store], [Kernel(row, [_by_rows(store, n, row)]) for row, n in rows])

    def take(self, store: Store) -> bool:
        touched = {buffer for other in self.stores for buffer in (*other.reads, other.target)}
        if len(self.stores) >= _MOST_STAGES or touched.isdisjoint([*store.reads, store.target]):
            return False
        is_small = sum(map(work, [*self.stores, store])) < 2 * GRAIN
        counts = _row_counts(store, True)
        options = [
            Kernel(option.row, [*option.stages, _by_rows(store, counts[rows], option.row)])
            for option in self.options
            if (rows := option.row.extent) in counts
            # A size that is known only at run time may grow.
            if ix.hint(rows) >= _FEWEST_ROWS
            or not isinstance(rows, int)
            or (is_small and isinstance(store.iterations, int))
        ]
        options = [option for option in options if _row_lengths(option) is not None]
        if options:
            self.stores.append(store)
            self.options = options
        return bool(options)

    def finished(self) -> Kernel:
        if len(self.stores) > 1:
            return self.options[-1]
        store = with_joined_loops(self.stores[0])
        is_by_rows = reduces_along_memory(store)
        if len(store.variables) == 1 and not store.ordered and not is_by_rows:
            return Kernel(store.variables[0], [store])
        count, outer = _row_counts(store, is_by_rows).popitem()
        return Kernel(row := Var(count), [_by_rows(store, outer, row)])


def _with_locals(kernel: Kernel, users: Counter[Buffer]) -> Kernel:
    """What no other step uses needs memory for one row alone."""
    lengths = _row_lengths(kernel) if len(kernel.stages) > 1 else None
    room, own = _STACK_BYTES, dict[Buffer, Buffer]()
    for buffer, length in (lengths or {}).items():
        if buffer.role == "temporary" and users[buffer] == 1 and isinstance(length, int):
            size = length * DTYPES[buffer.dtype].itemsize
            if size <= room:
                room -= size
                own[buffer] = Buffer((length,), buffer.dtype, (1,), "local")

    def moved(node: Expr) -> Expr:
        if node.op != "load" or node.detail not in own:
            return node
        at = rewrite.Rewriter({kernel.row: 0}).index(node.indices[0])
        return ex.make("load", node.dtype, (), [at], own[node.detail])

    rewriter = rewrite.Rewriter(after=moved)
    stages = []
    for stage in kernel.stages:
        place = rewriter(stage.place)
        stage = stage.rewritten(rewriter, target=place.detail, indices=place.indices)
        stages.append(with_joined_loops(stage))
    return replace(kernel, stages=stages)


def fuse(nodes: Sequence[Node]) -> list[Step]:
    groups: list[_Group | Call] = []
    for node in nodes:
        if isinstance(node, Call):
            groups.append(node)
        elif not (groups and isinstance(groups[-1], _Group) and groups[-1].take(node)):
            groups.append(_Group.of(node))
    steps = [group.finished() if isinstance(group, _Group) else group for group in groups]
    users = Counter(b for step in steps for b in {b.storage for b in (*step.reads, *step.writes)})
    return [_with_locals(step, users) if isinstance(step, Kernel) else step for step in steps]
