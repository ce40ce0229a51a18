"""Makes a benchmark case larger or smaller, and keeps its shapes consistent."""

import ast
from dataclasses import replace

from opwright.contract import Contract
from opwright.contract.model import BenchCase
from opwright.contract.resolve import Binding, bind, with_definitions


def _times(size: int, factor: float) -> int:
    """A large size stays a multiple of 8, so that it keeps to the same code paths."""
    unit = 8 if size % 8 == 0 and size * factor >= 64 else 1
    return max(1, round(size * factor / unit) * unit)


def _scale_image(contract: Contract, case: BenchCase, binding: Binding, factor: float) -> BenchCase:
    """More images if there are, or will be, several; else a taller one, with a taller result."""
    ((name, shape),) = case.shapes.items()
    assert binding.layout
    if factor >= 8 and f"N{binding.layout}" in contract.layouts:
        named = {"layout": f"N{binding.layout}"} if "layout" in case.attributes else {}
        return BenchCase({name: (round(factor), *shape)}, {**case.attributes, **named}, case.dtypes)
    at = (
        0
        if binding.batch and shape[0] > 1 and shape[0] * factor >= 3
        else binding.layout.index("H")
    )
    attributes = dict(case.attributes)
    match binding.signature.patterns[contract.results[0].name].dims[0].size.tree:
        case ast.Subscript(ast.Name(argument), ast.Constant(int(index))) if (
            binding.layout[at] == "H"
        ):
            sizes = list(binding.values[argument])
            sizes[index] = _times(sizes[index], factor)
            attributes[argument] = tuple(sizes)
    return BenchCase(
        {name: (*shape[:at], _times(shape[at], factor), *shape[at + 1 :])}, attributes, case.dtypes
    )


def scaled(contract: Contract, case: BenchCase, factor: float) -> BenchCase:
    """About `factor` times the work: along the largest batch dimension, or else the first named
    size.
    """
    binding = bind(contract, case.shapes, case.attributes)
    if binding.layout:
        return _scale_image(contract, case, binding, factor)
    rank = len(binding.batch)
    axis = binding.values[contract.axis] % max(rank, 1) if contract.axis else None
    # Rows keep their length: it decides which code runs.
    kept = rank - 1 if contract.kind == "elementwise" and rank > 1 else axis
    dims = [d for d in range(rank) if d != kept] or (
        [] if binding.signature.symbols else list(range(rank))
    )
    if not dims:
        symbol = next(iter(binding.signature.symbols), None)
        if symbol is None:
            return case
        values = with_definitions(
            contract, {**binding.values, symbol: _times(binding.values[symbol], factor)}
        )
        return replace(
            case, shapes={name: replace(binding, values=values).shape(name) for name in case.shapes}
        )

    dim = max(dims, key=binding.batch.__getitem__)
    shapes = {}
    for name, shape in case.shapes.items():
        pattern = binding.signature.patterns[name]
        at = len(shape) - len(pattern.dims) - rank + dim
        if pattern.batched and at >= 0 and shape[at] == binding.batch[dim]:
            shape = (*shape[:at], _times(shape[at], factor), *shape[at + 1 :])
        shapes[name] = shape
    return replace(case, shapes=shapes)
