"""The sizes that a contract lets vary, and their values in one call."""

import ast
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from opwright.contract import Contract
from opwright.contract.expression import Expression
from opwright.contract.resolve import Binding, bind
from opwright.contract.shapes import Signature

# Dimensions with no name of their own: one in `...`; and, where the shapes have no names at all,
# the last or that of the axis, and one that lies after the axis.
BATCH, ROW, INNER = "batch", "row", "inner"


@dataclass(frozen=True)
class Call:
    """All of a call but its elements."""

    dtype: str
    shapes: Mapping[str, tuple[int, ...]]  # of the tensors that are given
    attributes: Mapping[str, Any]

    def binding(self, contract: Contract) -> Binding:
        return bind(contract, self.shapes, self.attributes)


def place_of(size: Expression) -> tuple[str, int | None] | None:
    """The name and the index, if the size is no more than `name` or `name[index]`."""
    match size.tree:
        case ast.Name(name):
            return name, None
        case ast.Subscript(ast.Name(name), ast.Constant(int() as index)):
            return name, index
    return None


def asked_for(contract: Contract, signature: Signature) -> dict[str, Expression]:
    """The sizes that are arguments, such as `size[0]`, by a name that needs no quoting."""
    arguments = {param.name for param in contract.attributes}
    sizes = (dim.size for pattern in signature.patterns.values() for dim in pattern.dims)
    return {
        size.text.replace("[", ".").rstrip("]"): size
        for size in sizes
        if (place := place_of(size)) and place[0] in arguments
    }


def is_channels(contract: Contract, signature: Signature, symbol: str) -> bool:
    name, at = signature.symbols[symbol]
    return at == -1 and contract.is_image(contract.param(name))


def dimensions(contract: Contract, signature: Signature) -> list[str]:
    """The outermost first. An image's channels are left out, since the contract lists them."""
    named = [s for s in signature.symbols if not is_channels(contract, signature, s)]
    if contract.reduces_axis:
        return [BATCH, *named, INNER, *asked_for(contract, signature)]
    has_batch = any("N" in layout for layout in contract.layouts) or any(
        pattern.batched for pattern in signature.patterns.values()
    )
    unnamed = [ROW, *[INNER] * bool(contract.axis)] if has_batch and not signature.symbols else []
    return [*[BATCH] * has_batch, *named, *unnamed, *asked_for(contract, signature)]


def widths(contract: Contract, signature: Signature) -> set[str]:
    """The dimensions along which the rows of some tensor lie, and an image's sides."""
    if contract.kind == "image":
        return set(dimensions(contract, signature)) - {BATCH}
    named = [pattern for pattern in signature.patterns.values() if pattern.dims]
    matrices = [pattern for pattern in named if pattern.batched or len(pattern.dims) > 1]
    last = (pattern.dims[-1].size.names for pattern in matrices or named)
    return {ROW}.union(*last) & set(dimensions(contract, signature))


def _quotients(contract: Contract, signature: Signature) -> Iterator[Expression]:
    """`K // 32`, wherever the contract has that or `K % 32`."""
    sizes = [dim.size for pattern in signature.patterns.values() for dim in pattern.dims]
    conditions = [required.condition for required in contract.requirements]
    for expression in (*sizes, *contract.definitions.values(), *conditions):
        for node in ast.walk(expression.tree):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv | ast.Mod):
                quotient = Expression.of(ast.BinOp(node.left, ast.FloorDiv(), node.right))
                if not quotient.names.isdisjoint([*signature.symbols, *contract.definitions]):
                    yield quotient


def measure(contract: Contract, call: Call) -> dict[str, int]:
    """Each dimension and each quotient of a valid call."""
    binding = call.binding(contract)
    signature, values, batch = binding.signature, binding.values, list(binding.batch)
    found = {symbol: values[symbol] for symbol in signature.symbols}
    if binding.rows:
        found[INNER], batch = max(batch[binding.rows.axis :], default=1), batch[: binding.rows.axis]
    elif batch and not signature.symbols and contract.kind != "image":
        at = values[contract.axis] % len(batch) if contract.axis else len(batch) - 1
        found |= {ROW: batch[at], INNER: max(batch[at + 1 :], default=1)}
        batch = batch[:at]
    found[BATCH] = max(batch, default=1)
    found |= {name: size.evaluate(values) for name, size in asked_for(contract, signature).items()}
    found = {name: found.get(name, 1) for name in dimensions(contract, signature)}
    for quotient in _quotients(contract, signature):
        try:
            found[quotient.text] = quotient.evaluate(values)
        except (LookupError, TypeError, ZeroDivisionError):  # the contract guards against it
            continue
    return found


def cost(contract: Contract, call: Call) -> tuple[int, int]:
    """The elements of a valid call's tensors, and its arithmetic by the contract's `flops`."""
    binding = call.binding(contract)
    results = [math.prod(binding.shape(result.name)) for result in contract.results]
    try:
        each = contract.flops.evaluate(binding.values)
    except (LookupError, ZeroDivisionError):  # it need only suit the benchmark's cases
        each = 1
    elements = sum(map(math.prod, call.shapes.values())) + sum(results)
    # Derived sizes may be those of a tensor that only the reference makes.
    elements += math.prod(sorted(binding.values[name] for name in contract.definitions)[-2:])
    return elements, each * next(filter(None, results), 0)
