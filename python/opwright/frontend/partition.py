"""Cuts an ATen graph into native segments, and what torch runs around them.

Views and sizes belong to neither side: each makes those that it needs. An output that is a view is
made by torch from its base, so it aliases what it does in eager.
"""

import functools
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg

from opwright._torch.compat import OpOverload
from opwright.compiler.ir import Buffer
from opwright.frontend import nodes, sizes
from opwright.frontend.fallback import Fallback
from opwright.frontend.lowerings import registry
from opwright.frontend.nodes import aten, value_of
from opwright.frontend.outer import as_complex, as_pairs, as_tensor, of_dtype, segment_name
from opwright.frontend.segment import NeedsMemoryError, Segment

_SEVERAL = 3


class Partition:
    def __init__(self, gm: GraphModule, weights: Collection[Node], is_inference: bool) -> None:
        self.segments: list[Segment] = []
        self.fallbacks: list[Fallback] = []
        self.outer = Graph()
        convolutions = gm.graph.find_nodes(op="call_function", target=aten.convolution.default)
        is_convolutional = is_inference and len(convolutions) >= _SEVERAL
        self._gm, self._new = gm, functools.partial(Segment, weights, False, is_convolutional)
        self._open = self._new()
        self._made: dict[Any, Any] = {}  # in `outer`: by node, or by the expression of a number
        self._sources: dict[Any, Callable[[], Node]] = {}  # by symbol
        self._done: set[Node] = set()
        self._surrounded = nodes.with_surroundings(gm.graph)

    def _number(self, expr: Any) -> Node:
        if expr not in self._made:
            if expr in self._sources:
                self._made[expr] = self._sources[expr]()
            else:
                function, symbols = sizes.as_function(expr)
                self._made[expr] = self.outer.call_function(
                    function, tuple(map(self._number, symbols))
                )
        return self._made[expr]

    def _is_known(self, fake: Any) -> bool:
        return (
            not isinstance(fake, nodes.SYMBOLIC)
            or fake.node.expr.free_symbols <= self._sources.keys()
        )

    def _outside(self, node: Node) -> Any:
        if node not in self._made:
            fake = value_of(node)
            if nodes.is_number(node) and self._is_known(fake):
                return self._number(fake.node.expr) if isinstance(fake, nodes.SYMBOLIC) else fake
            if self._open.owns(node):
                self._close()
                return self._outside(node)
            for view in nodes.chain_to(node, self._made):
                self._made[view] = self._copied(view)
        return self._made[node]

    def _copied(self, node: Node) -> Node:
        args, kwargs = map_arg((node.args, node.kwargs), self._outside)
        return self.outer.create_node(node.op, node.target, args, kwargs)

    def _bind(self, made: Callable[[], Node], fake: Any) -> None:
        """Notes where the symbols that a value brings are found at run time."""

        def method(name: str, *args: int) -> Node:
            return self.outer.call_method(name, (made(), *args))

        def item(k: int) -> Node:
            return self.outer.call_function(operator.getitem, (made(), k))

        if isinstance(fake, nodes.SYMBOLIC) and fake.node.expr.is_Symbol:
            self._sources.setdefault(fake.node.expr, made)
        elif isinstance(fake, torch.Tensor) and fake.layout == torch.strided and not fake.is_nested:
            for name, numbers in (("size", fake.shape), ("stride", fake.stride())):
                for d, number in enumerate(numbers):
                    self._bind(functools.partial(method, name, d), number)
            self._bind(functools.partial(method, "storage_offset"), fake.storage_offset())
        elif isinstance(fake, list | tuple):
            for k, part in enumerate(fake):
                self._bind(functools.partial(item, k), part)

    def _run_in_torch(self, node: Node) -> None:
        """Ahead of the open segment, unless it needs one of that segment's results."""
        is_pure = isinstance(node.target, OpOverload) and not nodes.mutates(node.target)
        if node.op == "call_function" and not is_pure:
            self._close()
        made = self._made[node] = self._copied(node)
        self._bind(lambda: made, value_of(node))

    def _escapes(self, node: Node) -> bool:
        users = list(node.users)
        for user in users:
            if user in self._done or (nodes.is_number(user) and self._is_known(value_of(user))):
                continue
            if not nodes.is_lazy(user):
                return True
            users += user.users
        return False

    def _argument(self, source: Any) -> Node:
        if not isinstance(source, Node):
            return self.outer.call_function(as_tensor, (self._number(source),))
        given, fake = self._outside(source), value_of(source)
        if source.op == "call_function":
            given = self.outer.call_function(of_dtype, (given, fake.dtype))
        is_plain = not (fake.is_complex() or fake.is_neg())
        return given if is_plain else self.outer.call_function(as_pairs, (given,))

    def _close(self, count: Buffer | None = None) -> Node | None:
        """Ends the open segment. Returns its last output."""
        segment, self._open = self._open, self._new()
        if not segment.members and not count:
            return None
        results = [
            part
            for node in segment.members
            if node.target is not aten.copy_.default
            for part in (node.users if isinstance(value_of(node), list | tuple) else [node])
        ]
        self._made |= {node: None for node in results if value_of(node) is None}
        wanted = [node for node in results if value_of(node) is not None and self._escapes(node)]
        segment.finish(wanted, count)
        numbers = [self._number(expr) for expr in segment.sizes.symbols]
        tensors = list(map(self._argument, segment.sources))
        call = self.outer.call_module(segment_name(len(self.segments)), (tuple(numbers), tensors))
        self.segments.append(segment)
        outputs = [
            self.outer.call_function(operator.getitem, (call, k))
            for k in range(len(segment.graph.outputs))
        ]
        for node, made in zip(wanted, outputs, strict=False):
            is_real = not value_of(node).is_complex()
            self._made[node] = made if is_real else self.outer.call_function(as_complex, (made,))
        return outputs[-1] if outputs else None

    def _retrying(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except NeedsMemoryError:
            self._close()
            return action()

    def _unknown_sizes(self, node: Node) -> set[Any]:
        numbers: list[Any] = [
            n for tensor in nodes.tensors_of(value_of(node)) for n in tensor.shape
        ]
        return {n.node.expr for n in numbers if not self._is_known(n)}

    def _lower(self, node: Node) -> None:
        if node in self._surrounded:
            raise NotImplementedError(nodes.SURROUNDED)
        if unknown := self._unknown_sizes(node):
            counter, symbol = registry.COUNTERS.get(str(node.target)), unknown.pop()
            if counter is None or unknown or not symbol.is_Symbol:
                raise NotImplementedError("the size of its result depends on data")
            count = self._close(self._retrying(lambda: self._open.count(node, counter)))
            self._sources[symbol] = lambda: self.outer.call_method("item", (count,))
        if not all(self._is_known(value_of(given)) for given in node.all_input_nodes):
            raise NotImplementedError("an argument's size cannot be found")
        self._retrying(lambda: self._open.add(node))

    def _write_inputs(self, copies: list[Node]) -> None:
        try:
            self._retrying(lambda: self._open.add_writes(copies))
            self._made |= {node: self._outside(node.all_input_nodes[0]) for node in copies}
            self._done.update(copies)
        except NotImplementedError as error:
            self.fallbacks.append(Fallback(str(aten.copy_.default), str(error)))
            for node in copies:
                self._run_in_torch(node)

    def run(self) -> None:
        copies: list[Node] = []
        for node in self._gm.graph.nodes:
            if node.op == "output":
                self._write_inputs(copies)
                self._close()
                self.outer.output(map_arg(node.args[0], self._outside))
            elif node.target is aten.copy_.default and node.all_input_nodes[0].op == "placeholder":
                copies.append(node)
                continue
            elif node.op != "call_function" or nodes.belongs_to_torch(node.target):
                self._run_in_torch(node)
            elif nodes.is_view(node.target) and self._unknown_sizes(node):
                self._run_in_torch(node)  # its bounds come from data, and torch clamps them
            elif nodes.is_lazy(node):
                continue
            elif node.target is not aten._assert_tensor_metadata.default:
                try:
                    self._lower(node)
                except NotImplementedError as error:
                    self.fallbacks.append(Fallback(str(node.target), str(error)))
                    self._run_in_torch(node)
            self._done.add(node)


def partition(
    gm: GraphModule, weights: Sequence[int] = (), is_inference: bool = False
) -> Partition:
    """Of a prepared graph. `weights` are the positions of the inputs that seldom change."""
    inputs = gm.graph.find_nodes(op="placeholder")
    written = {node.args[0] for node in gm.graph.nodes if nodes.mutates(node.target) and node.args}
    parts = Partition(gm, {inputs[k] for k in weights if k < len(inputs)} - written, is_inference)
    parts.run()
    return parts
