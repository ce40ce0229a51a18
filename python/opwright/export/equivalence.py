"""Whether two exported programs call the same operators on the same values, by value numbering."""

import hashlib
import itertools
import operator
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch.fx import GraphModule, Node

from opwright.export.capture import Argument, Captured
from opwright.export.dimensions import Dimensions, expression
from opwright.export.lower import SIZE_CHECKS
from opwright.frontend import nodes
from opwright.frontend.nodes import SYMBOLIC, aten, value_of

Substitution = Mapping[sympy.Symbol, sympy.Basic]

# Each changes no element if it keeps the shape. Tracing leaves them out at some sizes.
_KEEP_ELEMENTS = (aten.alias, aten.contiguous, aten.expand, aten.reshape, aten.slice, aten.view)
_ATTENTION = aten.scaled_dot_product_attention.default


class Numbering:
    """Values with one number are equal at all sizes. Equal values may have different numbers."""

    def __init__(self, dimensions: Dimensions) -> None:
        self._dimensions = dimensions
        self._numbers: dict[Hashable, str] = {}
        self._forms: dict[sympy.Basic, sympy.Basic] = {}

    def number(self, key: Hashable) -> str:
        return self._numbers.setdefault(key, f"%{len(self._numbers)}")

    def form(self, expr: sympy.Basic) -> sympy.Basic:
        """One for all ways to write a size, such as min(n, 512) and n where n is at most 512."""
        if expr.is_number or not (
            expr.is_integer and expr.free_symbols <= self._dimensions.symbols
        ):
            return expr
        if expr not in self._forms:
            known = dict.fromkeys(self._forms.values())
            self._forms[expr] = next((x for x in known if self._are_equal(x, expr)), expr)
        return self._forms[expr]

    def _are_equal(self, a: sympy.Basic, b: sympy.Basic) -> bool:
        return not list(self._dimensions.may_fail([sympy.Eq(sympy.expand(a - b), 0)]))

    def describe(self, captured: Captured, sizes: Substitution) -> Hashable:
        """All that a program does. `sizes` gives its symbols in terms of the dimensions."""
        reader, inputs = _Reader(self, sizes), itertools.count()
        arguments = [
            self.number(("input", next(inputs)) if a.kind == "input" else _weight(a))
            for a in captured.arguments
        ]
        results = reader.read(captured.program.graph_module, arguments, ())
        return results, tuple(captured.output_labels), tuple(reader.effects)


def _weight(argument: Argument) -> Hashable:
    x = argument.value
    if argument.kind != "constant":
        return x.data_ptr(), x.dtype, x.shape, x.stride()
    # Each trace makes its own constants.
    flat = torch.empty(x.numel(), dtype=x.dtype)
    flat.view(x.shape).copy_(x.detach())
    return hashlib.blake2b(flat.view(torch.uint8).numpy().data).digest(), x.dtype, x.shape


def _copies_itself(node: Node) -> bool:
    """torch.export adds such a copy for a buffer of the outermost module alone."""
    if node.target is not aten.copy_.default or node.users:
        return False
    source: Any = node.args[1]
    while (
        isinstance(source, Node) and source.op == "call_function" and nodes.mutates(source.target)
    ):
        source = source.args[0]
    return source is node.args[0]


class _Reader:
    def __init__(self, numbering: Numbering, sizes: Substitution) -> None:
        self._numbering, self._sizes = numbering, sizes
        self._calls: Counter[Hashable] = Counter()
        self.effects: list[str] = []  # the writes in place, and the checks that may raise

    def _key(self, x: Any, values: Mapping[Node, Any]) -> Any:
        if isinstance(x, list | tuple):
            return tuple(self._key(item, values) for item in x)
        if isinstance(x, Node):
            is_scalar = isinstance(value_of(x), (*SYMBOLIC, int, float))
            return self._key(value_of(x), values) if is_scalar else values[x]
        if not isinstance(x, (*SYMBOLIC, int)):
            return repr(x)
        expr = expression(x).xreplace(self._sizes)
        if isinstance(x, torch.SymFloat) and expr.is_number:
            return repr(float(expr))
        return self._numbering.form(expr)

    def _type(self, node: Node) -> Hashable:
        return tuple((x.dtype, self._key(x.shape, {})) for x in nodes.tensors_of(value_of(node)))

    def _call(self, node: Node, values: Mapping[Node, Any], context: Hashable) -> str:
        target: Any = node.target
        args, kwargs = self._key(node.args, values), node.kwargs
        if getattr(target, "overloadpacket", None) in _KEEP_ELEMENTS:
            base = node.all_input_nodes[0]
            if self._type(node) == self._type(base):
                return str(values[base])
        if target is _ATTENTION and self._key(value_of(node.args[1]).shape[-2], {}) == 1:  # type: ignore[arg-type]
            # Every query sees the only key, causal or not. transformers chooses by the length.
            args = (*args, *self._key((None, 0.0)[len(args) - 3 :], {}))[:5]
        named = tuple((name, self._key(kwargs[name], values)) for name in sorted(kwargs))
        call = (target, args, named, self._type(node), context, len(self.effects))
        # A second call gives other memory, and a write may reach only one of the two.
        self._calls[call] += 1
        number = self._numbering.number((call, self._calls[call]))
        if nodes.mutates(target) or value_of(node) is None:
            self.effects.append(number)
        return number

    def read(self, module: GraphModule, arguments: Sequence[Any], context: Hashable) -> Any:
        """Gives the results' keys. `context` stands for the `no_grad` and autocast around it."""
        values = dict(zip(module.graph.find_nodes(op="placeholder"), arguments, strict=True))
        blocks: dict[Node, Any] = {}
        for node in module.graph.nodes:
            if node.op != "call_function" or nodes.is_number(node) or node.target in SIZE_CHECKS:
                continue
            if _copies_itself(node):
                continue
            args: Any = node.args
            bodies = [k for k, x in enumerate(args) if isinstance(x, Node) and x.op == "get_attr"]
            if bodies:
                k = bodies[0]
                body = module.get_submodule(args[k].target)
                assert isinstance(body, GraphModule)
                inner = (context, node.target, self._key(args[:k], values))
                blocks[node] = self.read(body, list(map(values.get, args[k + 1 :])), inner)
            elif node.target is operator.getitem and args[0] in blocks:
                values[node] = blocks[args[0]][args[1]]
            else:
                values[node] = self._call(node, values, context)
        return self._key(module.graph.output_node().args[0], values)
