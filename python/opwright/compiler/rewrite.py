"""Walks over expressions, and substitution in them."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.expr import Expr
from opwright.compiler.index import Atom, Ix
from opwright.compiler.operations import OPERATIONS


def children(node: Expr) -> list[Expr]:
    """The operands, and the expressions inside the indices."""
    inside = (a for i in node.indices if ix.DATA in ix.free(i) for a in ix.atoms(i))
    return [*node.args, *(atom.value for atom in inside if isinstance(atom, ix.Computed))]


def walk(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Each distinct expression, before its operands."""
    seen: set[Expr] = set()
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            pending += children(node)[::-1]


def loads(roots: Iterable[Expr]) -> list[Expr]:
    return [node for node in walk(roots) if node.op == "load"]


def repeats(roots: Iterable[Expr]) -> dict[Expr, int]:
    """Each distinct expression, and about how often one evaluation of the roots evaluates it."""
    found: dict[Expr, int] = {}
    pending = [(root, 1) for root in roots][::-1]
    while pending:
        node, times = pending.pop()
        if found.get(node, 0) < times:
            found[node] = times
            if node.op == "reduce":
                times *= max(1, ix.hint(ix.product(v.extent for v in node.detail.variables)))
            pending += [(child, times) for child in children(node)][::-1]
    return found


def cost(roots: Iterable[Expr]) -> int:
    """In additions, roughly."""
    return sum(
        times * (OPERATIONS[node.op].cost if node.op in OPERATIONS else node.op != "const")
        for node, times in repeats(roots).items()
    )


class Rewriter:
    """Replaces variables, all at once, and simplifies what that changes.

    `before` may give another expression to rewrite in place of one. `after` may replace each load
    and reduction, once its operands are rewritten.
    """

    def __init__(
        self,
        variables: Mapping[Atom, Ix] | Mapping[ix.Var, Ix] | None = None,
        before: Mapping[Expr, Expr] | None = None,
        after: Callable[[Expr], Expr] | None = None,
    ) -> None:
        self._variables = {v: i for v, i in (variables or {}).items() if i != v.index}
        self._before, self._after = before or {}, after
        self._done: dict[Expr, Expr] = {}

    def index(self, index: Ix) -> Ix:
        return ix.substitute(index, self._atom) if ix.free(index) else index

    def _atom(self, atom: Atom) -> Ix | None:
        if not isinstance(atom, ix.Computed):
            return self._variables.get(atom)
        value = self(atom.value)
        return None if value is atom.value else ex.as_index(value)

    def __call__(self, node: Expr) -> Expr:
        while node in self._before:
            node = self._before[node]
        if not self._before and not self._after and node.free.isdisjoint(self._variables):
            return node
        if node not in self._done:
            args, indices = tuple(map(self, node.args)), tuple(map(self.index, node.indices))
            is_same = args == node.args and indices == node.indices
            result = node if is_same else _rebuilt(node, args, indices)
            # Another node may simplify to one of these, which `after` has then seen already.
            if self._after and node.op in ("load", "reduce"):
                result = self._after(result)
            self._done[node] = result
        return self._done[node]


def _rebuilt(node: Expr, args: tuple[Expr, ...], indices: tuple[Ix, ...]) -> Expr:
    if node.op in ("to_float16", "to_bfloat16"):
        return ex.cast(args[0], node.op.removeprefix("to_"))
    if node.op in OPERATIONS:
        return ex.apply(node.op, *args)
    if node.op == "index":
        return ex.expression(indices[0])
    if node.op == "below":
        return ex.less(indices[0], 0)
    if node.op == "cast":
        return ex.cast(args[0], node.dtype)
    if node.op == "guard":
        return ex.guard(*args)
    if node.op == "check":
        return ex.check(args[0], args[1], node.detail[1], *args[2:], status=node.detail[0])
    return ex.make(node.op, node.dtype, args, indices, node.detail)
