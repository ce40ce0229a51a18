"""Reshapes the loops of one store, so that its addresses are affine and its inner loop long."""

from collections.abc import Sequence
from dataclasses import replace

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix, Var
from opwright.compiler.ir import Store
from opwright.compiler.passes.layout import pace

_MOST_PIECES = 8


def indices_in(roots: Sequence[Expr]) -> list[Ix]:
    return [index for node in rewrite.walk(roots) for index in node.indices]


def _replaced(store: Store, old: Var, extents: Sequence[Ix], start: Ix = 0) -> Store:
    new = [Var(extent) for extent in extents]
    at = start + ix.flatten([0 if var.extent == 1 else var.index for var in new], extents)
    position = store.variables.index(old)
    kept = [var for var in new if var.extent != 1]
    variables = (*store.variables[:position], *kept, *store.variables[position + 1 :])
    return store.rewritten(rewrite.Rewriter({old: at}), variables=variables)


def _without_quotients(store: Store) -> Store:
    for index in indices_in([store.value, store.place]):
        for atom in ix.atoms(index):
            if not (isinstance(atom, ix.Applied) and atom.function == "//") or ix.free(atom.b):
                continue
            for var in store.variables:
                step = ix.step(atom.a, var) if var in atom.free else None
                inner = None if step is None else ix.exact_quotient(atom.b, step)
                outer = None if inner is None else ix.exact_quotient(var.extent, inner)
                if inner is not None and outer is not None and 1 not in (inner, outer):  # noqa: SIM102
                    if ix.is_nonnegative(inner) and var not in store.ordered:
                        return _without_quotients(_replaced(store, var, [outer, inner]))
    return store


def _in_memory_order(store: Store) -> Store:
    order = sorted(store.variables, key=lambda var: -pace(store.indices[0], var))
    serial = iter(var for var in store.variables if var in store.ordered)
    return replace(store, variables=tuple(next(serial) if v in store.ordered else v for v in order))


def _boundary(store: Store) -> Ix | None:
    """Where along the innermost loop a guard, as of a concatenation, changes its mind."""
    var = store.variables[-1]
    tests = rewrite.walk(node.args[0] for node in rewrite.walk([store.value]) if node.op == "guard")
    for test in tests:
        if test.op == "below" and test.free == {var}:
            step = ix.step(test.indices[0], var)
            if step in (1, -1):
                rest = test.indices[0] - var.index * step
                edge = -rest if step == 1 else rest + 1
                if ix.is_nonnegative(edge - 1) and ix.is_nonnegative(var.extent - edge - 1):
                    return edge
    return None


def _pieces(store: Store, budget: int) -> list[Store]:
    edge = _boundary(store) if budget > 1 and store.variables and not store.ordered else None
    if edge is None:
        return [store]
    var = store.variables[-1]
    head = _pieces(_replaced(store, var, [edge]), budget // 2)
    return head + _pieces(_replaced(store, var, [var.extent - edge], edge), budget - len(head))


def _joinable(indices: Sequence[Ix], outer: Var, inner: Var) -> bool:
    steps = [(ix.step(index, outer), ix.step(index, inner)) for index in indices]
    return all(a is not None and b is not None and a == b * inner.extent for a, b in steps)


def _joined(
    variables: Sequence[Var], roots: Sequence[Expr], apart: frozenset[Var]
) -> tuple[tuple[Var, ...], rewrite.Rewriter]:
    indices = indices_in(roots)
    groups: list[list[Var]] = []
    for var in variables:
        if groups and apart.isdisjoint((var, groups[-1][-1])):  # noqa: SIM102
            if _joinable(indices, groups[-1][-1], var):
                groups[-1].append(var)
                continue
        groups.append([var])
    loops = [g[0] if len(g) == 1 else Var(ix.product(v.extent for v in g)) for g in groups]
    images: dict[Var, Ix] = {}
    for group, loop in zip(groups, loops, strict=True):
        images |= dict.fromkeys(group[:-1], 0) | {group[-1]: loop.index}
    return tuple(loops), rewrite.Rewriter(images)


def with_joined_loops(store: Store) -> Store:
    """Neighbouring loops that every address steps through evenly become one."""
    variables, rewriter = _joined(store.variables, [store.value, store.place], store.ordered)
    return store.rewritten(rewriter, variables=variables)


def main_load(node: Expr) -> Expr | None:
    """What a reduction mostly reads."""
    variables = set(node.detail.variables)
    loads = [load for load in rewrite.loads(node.args) if load.free & variables]
    return max(loads, key=lambda load: len(load.free), default=None)


def _tidy_reduction(node: Expr) -> Expr:
    load = main_load(node) if node.op == "reduce" else None
    if load is None or node.indices != tuple(var.extent for var in node.detail.variables):
        return node
    kind, order = node.detail.kind, node.detail.variables
    if not kind.startswith("arg"):
        order = sorted(order, key=lambda var: -pace(load.indices[0], var))
    variables, rewriter = _joined(order, node.args, frozenset())
    extents = [var.extent for var in variables]
    return ex.make(
        "reduce", node.dtype, [rewriter(node.args[0])], extents, ex.Reduction(kind, variables)
    )


def shape_loops(store: Store) -> list[Store]:
    store = _in_memory_order(_without_quotients(store))
    tidy = rewrite.Rewriter(after=_tidy_reduction)
    return [piece.rewritten(tidy) for piece in _pieces(store, _MOST_PIECES)]
