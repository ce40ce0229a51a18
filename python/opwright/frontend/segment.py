"""A run of a graph's nodes that becomes one native program."""

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate, map_arg

from opwright.compiler import build, complexes
from opwright.compiler import expr as ex
from opwright.compiler.complexes import Complex
from opwright.compiler.ir import Buffer, Graph, Origin, Shape, dense_strides
from opwright.frontend import nodes
from opwright.frontend.lowering import Lowerer, dtype_of
from opwright.frontend.nodes import value_of
from opwright.frontend.sizes import Sizes

_AS_STRIDED = nodes.aten.as_strided.default


class NeedsMemoryError(Exception):
    """A view has no lowering, so its base must be computed first, and the view made by torch."""


def _as_it_is_now(x: Any) -> Any:
    """The lowering of a copy may return its argument, and an input may be overwritten later."""
    is_input = isinstance(x, Buffer) and x.role == "input"
    return build.compute(x.shape, x.dtype, lambda i: x[i]) if is_input else x


def _origin(node: Node) -> Origin:
    return Origin(getattr(node.target, "__name__", "").partition(".")[0], nodes.module_of(node))


def _stored(x: Buffer | Complex) -> Buffer:
    return complexes.as_pairs(x) if isinstance(x, Complex) else x


def _reading(fake: torch.Tensor) -> tuple[torch.dtype, bool, bool]:
    """How a tensor's values follow from its memory."""
    return fake.dtype, fake.is_conj(), fake.is_neg()


class Segment:
    def __init__(
        self, weights: Collection[Node], is_dense: bool = False, is_convolutional: bool = False
    ) -> None:
        """If it `is_dense`, its inputs and outputs are contiguous, however they were traced."""
        self._weights, self._is_dense = weights, is_dense
        self._builder = build.Builder(is_convolutional=is_convolutional)
        self._values: dict[Node, Any] = {}
        self._inputs: dict[Any, Buffer] = {}  # by node, or by the expression of a float
        self.sizes = Sizes()
        self._lowerer = Lowerer(self.sizes, self._number)
        self.members: dict[Node, None] = {}
        self.sources: list[Any] = []  # of the graph's inputs, once it is finished

    @property
    def graph(self) -> Graph:
        return self._builder.graph

    def owns(self, node: Node) -> bool:
        """Whether a value is, or is a view of, one that this segment computes."""
        root = nodes.root_of(node)
        while root.target is operator.getitem:
            root = root.all_input_nodes[0]
        return root in self.members

    def _number(self, value: Any) -> Any:
        if isinstance(value, torch.SymFloat):
            if value.node.expr.is_number:
                return float(value.node.expr)
            return self._inputs.setdefault(value.node.expr, Buffer((), "float64", (), "input"))[()]
        size = self.sizes(value) if isinstance(value, nodes.SYMBOLIC) else value
        return ex.expression(size, "bool") if isinstance(value, torch.SymBool) else size

    def _layout(self, fake: torch.Tensor) -> tuple[Shape, Shape]:
        """The shape and the strides. The parts of a complex tensor are one more dimension."""
        shape = tuple(map(self.sizes, fake.shape))
        strides = dense_strides(shape) if self._is_dense else tuple(map(self.sizes, fake.stride()))
        if fake.is_complex():
            return (*shape, 2), (*(2 * stride for stride in strides), 1)
        return shape, strides

    def _input(self, node: Node) -> Buffer | Complex:
        fake = value_of(node)
        if not isinstance(fake, torch.Tensor):
            raise NotImplementedError("an argument is neither a tensor nor a number")
        dtype, (shape, strides) = dtype_of(fake), self._layout(fake)
        is_fixed = node in self._weights and all(isinstance(n, int) for n in (*shape, *strides))
        is_fixed &= not (fake.is_conj() or fake.is_neg())  # each call gets a new copy of those
        x = self._inputs.setdefault(node, Buffer(shape, dtype, strides, "input", is_fixed))
        return complexes.from_pairs(x) if fake.is_complex() else x

    def _value(self, node: Node) -> Any:
        fake = value_of(node)
        if isinstance(fake, (*nodes.SYMBOLIC, int, float)):
            return self._number(fake)
        if node not in self._values:
            self._make(node)
        if isinstance(self._values[node], NotImplementedError):
            raise self._values[node]
        if self._values[node] is None:
            raise NotImplementedError("an argument is a result that is not computed")
        return self._values[node]

    def _make(self, node: Node) -> None:
        """A view of what has no value here, such as a float8 tensor, may still be an input."""
        chain = nodes.chain_to(node, self._values)
        # as_strided needs none of the views before it.
        restarts = [k for k, view in enumerate(chain) if view.target is _AS_STRIDED]
        for view in chain[max(restarts, default=0) :]:
            try:
                self._values[view] = self._lazy(view) if nodes.is_lazy(view) else self._input(view)
            except NotImplementedError as error:
                self._values[view] = error

    def _lazy(self, node: Node) -> Any:
        if node.target is operator.getitem:
            whole, position = node.args
            assert isinstance(whole, Node)
            if whole not in self.members and not nodes.is_lazy(whole):
                return self._input(node)
            return self._value(whole)[position]
        is_absolute = node.target is _AS_STRIDED and len(node.args) > 3
        if is_absolute and nodes.root_of(node).op == "placeholder":
            # No guard keeps an input at the offset that it was traced with.
            return self._input(node)
        try:
            return self._lower(node)
        except NotImplementedError:
            if self.owns(node):
                raise NeedsMemoryError from None
            return self._input(node)

    def _arguments(self, node: Node) -> tuple[Any, Any]:
        given: Any = (node.args, node.kwargs)
        if node.target is _AS_STRIDED:
            # It counts from the start of the memory, whichever view of that it is given.
            offset = value_of(node).storage_offset()
            root, shape, strides = nodes.root_of(node), node.args[1], node.args[2]
            if _reading(value_of(root)) != _reading(value_of(node)):
                raise NotImplementedError("it reads memory as another type than it was written in")
            call = (*map_arg((root, shape, strides), self._value), self.sizes(offset))
            return (call, {}), ((*map_arg((root, shape, strides), value_of), offset), {})
        return map_arg(given, self._value), map_arg(given, value_of)

    def _lower(self, node: Node) -> Any:
        call, fakes = self._arguments(node)
        self._builder.origin = _origin(node)
        return self._lowerer(node.target, call, fakes, value_of(node))

    def _attempt(self, action: Callable[[], Any]) -> Any:
        """A failure leaves nothing behind."""
        count, known = len(self.graph.nodes), len(self._values)
        try:
            with build.building(self._builder):
                return action()
        except (NotImplementedError, NeedsMemoryError):
            del self.graph.nodes[count:]
            self._builder.known.clear()
            while len(self._values) > known:
                self._values.popitem()
            raise

    def add(self, node: Node) -> None:
        def lower() -> Any:
            made = self._lower(node)
            for part in node.users if isinstance(made, list) else ():
                position: Any = part.args[1]
                if made[position] is None and part.users and value_of(part) is not None:
                    raise NotImplementedError(f"its result {position} has no lowering")
            return map_aggregate(made, _as_it_is_now)

        self._values[node] = self._attempt(lower)
        self.members[node] = None

    def count(self, node: Node, counter: Callable[..., Buffer]) -> Buffer:
        """The size of the node's result that depends on data."""
        op: Any = node.target
        return self._attempt(lambda: self._lowerer.apply(counter, op, *self._arguments(node), None))

    def add_writes(self, copies: Sequence[Node]) -> None:
        """The copy_ nodes that end a graph. All read their values before any writes."""

        def new_value(node: Node) -> tuple[Buffer, Buffer]:
            written, given = map(self._value, node.args[:2])  # type: ignore[arg-type]
            if type(written) is not type(given) or any(
                _reading(value_of(node.all_input_nodes[0]))[1:]
            ):
                raise NotImplementedError("it converts complex numbers, or writes a lazy negation")
            self._builder.origin = _origin(node)
            target, source = self._inputs[node.args[0]], _stored(given)
            shape, dtype = target.shape, target.dtype
            return target, build.mutable(shape, dtype, lambda i: build.broadcast(source, i))

        def write(target: Buffer, value: Buffer) -> None:
            build.update(target, target.shape, lambda i: (i, value[i]))

        def write_all() -> None:
            for pair in [new_value(node) for node in copies]:
                write(*pair)

        views = (n for n in self._inputs if isinstance(n, Node) and n.op != "placeholder")
        if {node.args[0] for node in copies}.intersection(map(nodes.root_of, views)):
            raise NeedsMemoryError  # the passes would take such a view for other memory
        self._attempt(write_all)
        self.members |= dict.fromkeys(copies)

    def finish(self, wanted: Sequence[Node], count: Buffer | None) -> None:
        """The outputs are `wanted`, with eager's strides, and then `count`."""
        with build.building(self._builder):
            self._builder.origin = Origin()
            for node in wanted:
                buffer, (_, strides) = _stored(self._value(node)), self._layout(value_of(node))
                overlaps = any(
                    s == 0 and n != 1 for n, s in zip(buffer.shape, strides, strict=True)
                )
                build.output(buffer, dense_strides(buffer.shape) if overlaps else strides)
            if count:
                build.output(count, ())
        self.sources, self.graph.inputs = list(self._inputs), list(self._inputs.values())
        self.graph.symbols = list(self.sizes.symbols.values())
