"""Gives each buffer its strides, and removes the copies that those make needless."""

from collections.abc import Sequence

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix, Var
from opwright.compiler.ir import Buffer, Node, Store, dense_strides
from opwright.compiler.passes.inline import Writes


def pace(address: Ix, var: Var) -> float:
    """About how far `address` moves when `var` gains 1."""

    def slope(atom: ix.Atom) -> float:
        if not isinstance(atom, ix.Applied):
            return var in atom.free
        if atom.function == "//":
            return pace(atom.a, var) / (abs(ix.hint(atom.b)) or 1)
        return max(pace(atom.a, var), pace(atom.b, var))

    groups = ix.by_variables(address).items()
    return abs(sum(ix.hint(factor) * slope(atom) for varying, factor in groups for atom in varying))


def _order_by(store: Store, address: Ix) -> list[int]:
    paces = [pace(address, next(iter(ix.free(i)))) if i != 0 else 0.0 for i in store.indices]
    return sorted(range(len(paces)), key=lambda d: -paces[d])


def _choose(store: Store, wish: Buffer | None) -> None:
    """As a reader with strides of its own wants it; else as the largest operand lies."""
    operands = [
        load
        for load in rewrite.loads([store.value])
        if load.detail.strides is not None and load.free >= set(store.variables)
    ]
    order = None
    if wish:
        order = _order_by(store, wish.address(store.indices))
    elif operands and not store.target.last_strides:
        largest = max(operands, key=lambda load: ix.hint(load.detail.numel))
        order = _order_by(store, largest.detail.address(largest.indices))
    store.target.strides = dense_strides(store.target.shape, order)


def _become_view(copy: Store) -> bool:
    source, target = copy.value.detail, copy.target
    address = source.address(copy.value.indices) - source.start
    steps = [ix.step(address, next(iter(ix.free(i)))) if i != 0 else 0 for i in copy.indices]
    strides = tuple(step for step in steps if step is not None)
    if len(strides) < len(steps):
        return False
    offset = address - ix.total(i * s for i, s in zip(copy.indices, strides, strict=True))
    fits = target.strides is None or address - offset == target.address(copy.indices)
    if target.last_strides and target.shape[-1] != 1:
        fits = strides[-1] in target.last_strides and ix.is_nonnegative(ix.total(strides[-2:-1]))
    if ix.free(offset) or not fits:
        return False
    target.base, target.offset, target.strides = source, offset, target.strides or strides
    return True


def _take_place(copy: Store) -> bool:
    """Has a temporary computed where its copy would be."""
    source, target = copy.value.detail, copy.target
    if source.role != "temporary" or source.base or not source.numel == target.numel == target.span:
        return False
    if source.address(copy.value.indices) != target.address(copy.indices):
        return False
    source.base = target
    return True


def lay_out(nodes: Sequence[Node]) -> list[Node]:
    writes = Writes(nodes)
    preferred: dict[Buffer, Buffer] = {}
    for node in nodes:
        if isinstance(node, Store) and node.is_copy and node.target.strides is not None:
            source = node.value.detail
            if source.shape == node.target.shape and node.value.indices == node.indices:
                preferred.setdefault(source, node.target)
    kept: list[Node] = []
    for position, node in enumerate(nodes):
        if isinstance(node, Store):
            target = node.target
            if node.is_copy:
                stays = not writes.change([node.value.detail, target], position, len(nodes))
                if stays and target.role == "temporary" and _become_view(node):
                    continue
                if stays and target.role == "output" and _take_place(node):
                    continue
            if target.strides is None:
                _choose(node, preferred.get(target))
            if node.iterations == 0:
                continue
        kept.append(node)
    return kept


def _addressed(node: Expr) -> Expr:
    if node.op != "load":
        return node
    return ex.make("load", node.dtype, (), [node.detail.address(node.indices)], node.detail.storage)


def with_addresses(store: Store) -> Store:
    """From here on a load or a store has one index, into a buffer that has memory of its own."""
    rewriter = rewrite.Rewriter(after=_addressed)
    place = rewriter(store.place)
    return store.rewritten(rewriter, target=place.detail, indices=place.indices)
