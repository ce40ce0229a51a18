"""Makes a benchmark case larger or smaller, and keeps it the same kind of problem."""

import ast
import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opwright.contract import Contract
from opwright.contract.errors import FieldError
from opwright.contract.model import BenchCase
from opwright.contract.resolve import (
    Binding,
    Shape,
    bind,
    complete_shapes,
    result_shapes,
    with_definitions,
)

# A size that can be changed: a symbol, or a dimension of `...`.
_Key = str | int
_Sizes = Mapping[_Key, Any]  # integers, or fractions while they are being solved for

_LARGE = 64  # above it a size is a length or a width; up to it, it may be a count of heads
_SMALL = 8  # up to it a size is structure, such as a filter's
_SHORT_ROW = 256  # an innermost size up to it, such as a head's, decides which code runs
_FLOPS_PER_ELEMENT = 16  # roughly the arithmetic that takes as long as moving one element
_NUDGES = 256  # how many further heights are tried, where `requires` refuses one
_CLOSE = 1.15  # a case within this factor of the wanted work is left as it is


def _unit(size: int, wanted: float, is_width: bool = False) -> int:
    """A large size stays a multiple of 8 or more, so that it keeps to the same code paths.

    So does a small width of weights, such as a count of channels, which vectors lie along.
    """
    units = {64: 512, 16: 128, 8: 16 if is_width else 64}  # each with the least size for it
    return next((unit for unit, least in units.items() if size % unit == 0 and wanted >= least), 1)


def _times(size: int, factor: float) -> int:
    unit = _unit(size, size * factor)
    return max(1, round(size * factor / unit)) * unit


def _fitting(contract: Contract, cases: Iterable[BenchCase]) -> BenchCase | None:
    """The first that the contract allows."""
    for case in cases:
        with contextlib.suppress(FieldError):
            complete_shapes(contract, case.shapes, case.attributes)
            return case
    return None


def _batched(layout: str) -> str:
    return "NHWC" if layout == "HW" else f"N{layout.removeprefix('N')}"


def _as_batch(contract: Contract, case: BenchCase, layout: str, count: int) -> BenchCase:
    """`count` such images. A grey one gains its channel, and a result's own layout gains an N."""
    channel = (1,) * (layout == "HW")
    attributes = dict(case.attributes)
    if "layout" in attributes:
        attributes["layout"] = _batched(layout)
    if contract.result_layout in attributes:
        attributes[contract.result_layout] = _batched(attributes[contract.result_layout])
    shapes = {name: (count, *shape, *channel) for name, shape in case.shapes.items()}
    orders = {
        name: (0, *(dim + 1 for dim in order), *range(len(order) + 1, len(shapes[name])))
        for name, order in case.orders.items()
    }
    return BenchCase(shapes, attributes, case.dtypes, orders)


def _has_fixed_height(contract: Contract, binding: Binding) -> bool:
    """Whether the result is an image whose height follows neither the source's nor one number."""
    result, patterns = contract.results[0], binding.signature.patterns
    if not contract.is_image(result):
        return False
    height = patterns[result.name].dims[0].size
    followed = {*patterns[contract.inputs[0].name].dims[0].size.names, *contract.definitions}
    return not isinstance(height.tree, ast.Subscript) and not height.names & followed


def _height_arguments(contract: Contract, height: ast.expr) -> Iterator[tuple[str, int]]:
    """The list items that the height may be, as in `window[2] if len(window) else size[0]`."""
    match height:
        case ast.Subscript(ast.Name(argument), ast.Constant(int(index))):
            yield argument, index
        case ast.Name(name) if name in contract.definitions:
            yield from _height_arguments(contract, contract.definitions[name].tree)
        case ast.IfExp(_, ast.Subscript() as one, ast.Subscript() as other):
            yield from _height_arguments(contract, one)
            yield from _height_arguments(contract, other)


def _scale_image(contract: Contract, case: BenchCase, binding: Binding, factor: float) -> BenchCase:
    """More images if there are, or will be, several; else a taller one, with a taller result."""
    shape = case.shapes[name := contract.inputs[0].name]
    assert binding.layout
    several = binding.batch and shape[0] > 1 and (shape[0] * factor >= 3 or case.listed)
    if _has_fixed_height(contract, binding):  # a shorter source would leave the work as it is
        if "N" in binding.layout:
            several = True
        elif factor >= 1 and _batched(binding.layout) in contract.layouts:
            return _as_batch(contract, case, binding.layout, round(factor))
    at = 0 if several else binding.layout.index("H")
    attributes = dict(case.attributes)
    dims = binding.signature.patterns[contract.results[0].name].dims
    heights = _height_arguments(contract, dims[0].size.tree) if dims and not several else ()
    for argument, index in heights:
        if sizes := list(binding.values[argument]):
            sizes[index] = _times(sizes[index], factor)
            attributes[argument] = tuple(sizes)
    least = _times(shape[at], factor)

    def at_size(size: int) -> BenchCase:
        """The other tensors follow the first, where they can."""
        shapes = {**case.shapes, name: (*shape[:at], size, *shape[at + 1 :])}
        with contextlib.suppress(LookupError, ZeroDivisionError):
            alone = {other: (size, *own[1:]) if several else own for other, own in shapes.items()}
            grown = bind(contract, alone, attributes)
            shapes = {other: grown.shape(other) for other in shapes}
        return replace(case, shapes=shapes, attributes=attributes)

    options = list(map(at_size, range(least, least + _NUDGES)))
    if factor >= 2 and "N" not in binding.layout and _batched(binding.layout) in contract.layouts:
        batch = _as_batch(contract, case, binding.layout, round(factor))
        options.insert(0 if factor >= 8 else len(options), batch)
    return _fitting(contract, options) or case


class _Problem:
    """A case of a tensor operator, as a function of its sizes."""

    def __init__(self, contract: Contract, case: BenchCase, binding: Binding) -> None:
        self.contract, self.case, self.binding = contract, case, binding
        self.sizes: dict[_Key, int] = {
            name: binding.values[name] for name in binding.signature.symbols
        }
        self.sizes.update(enumerate(binding.batch))
        self.keys = {name: self._keys(name) for name in case.shapes}
        most = max(self.keys.values(), key=len)
        # The sizes of the tensors that all of a batch shares.
        self.widths = {key for keys in self.keys.values() if most[:1] != keys[:1] for key in keys}

    def _keys(self, name: str) -> list[_Key | None]:
        """Which size each of a tensor's dimensions is, where it is not derived."""
        pattern, rank = self.binding.signature.patterns[name], len(self.binding.batch)
        if rows := self.binding.rows:
            row = [dim.size.symbol for dim in pattern.dims]
            return [*range(rows.axis), *(row or [None] * rows.keepdim), *range(rows.axis, rank)]
        leading = len(self.case.shapes[name]) - len(pattern.dims)
        return [*range(rank - leading, rank), *(dim.size.symbol for dim in pattern.dims)]

    def shapes(self, sizes: _Sizes) -> dict[str, Shape]:
        symbols = {key: size for key, size in sizes.items() if isinstance(key, str)}
        values = with_definitions(self.contract, {**self.binding.values, **symbols})
        batch = tuple(sizes[dim] for dim in range(len(self.binding.batch)))
        binding, shapes = replace(self.binding, values=values, batch=batch), {}
        for name, given in self.case.shapes.items():
            whole = (b.shape(name)[::-1] for b in (self.binding, binding))
            # A dimension that was broadcast stays so.
            ends = zip(given[::-1], *whole, strict=False)
            shapes[name] = tuple(new if size == old else size for size, old, new in ends)[::-1]
        return shapes

    def _empty_tensors(self, shapes: Mapping[str, Shape]) -> list[bool]:
        results = result_shapes(self.contract, shapes, self.case.attributes)
        return [min(shape, default=1) < 1 for shape in (*shapes.values(), *results)]

    def allows(self, sizes: _Sizes) -> bool:
        try:
            shapes = complete_shapes(self.contract, self.shapes(sizes), self.case.attributes)
        except (FieldError, ZeroDivisionError):
            return False
        return self._empty_tensors(shapes) == self._empty_tensors(self.case.shapes)

    def work(self, sizes: _Sizes) -> float:
        shapes = self.shapes(sizes)
        binding = bind(self.contract, shapes, self.case.attributes)
        results = [math.prod(binding.shape(result.name)) for result in self.contract.results]
        moved = sum(results) + sum(map(math.prod, shapes.values()))
        flops = self.contract.flops.evaluate(binding.values) * next(filter(None, results), 0)
        return float(max(1, moved * _FLOPS_PER_ELEMENT + flops))

    def _batch(self, growing: bool) -> list[_Key]:
        """The sizes that only count independent problems, the largest first."""
        contract, rank = self.contract, len(self.binding.batch)
        dims = max(self.keys.values(), key=len)
        if contract.reduces_axis:
            keys: list[_Key] = list(range(rank))
        elif any(self.binding.signature.patterns[name].batched for name in self.keys):
            # Rows keep their length: it decides which code runs.
            row = rank - 1 if contract.kind == "elementwise" and rank > 1 else None
            row = self.binding.values[contract.axis] % max(rank, 1) if contract.axis else row
            keys = [dim for dim in range(rank) if dim != row]
        else:
            keys = [key for key in dims[:1] if key is not None and key in self.sizes]
        elements = {name: math.prod(shape) for name, shape in self.case.shapes.items()}
        batched = sum(count for name, count in elements.items() if {*keys} & {*self.keys[name]})
        # A few rows against large weights are bound by reading those, and many rows are not.
        if 2 * batched < sum(elements.values()) and (growing or len(dims) < 3):
            return []
        return sorted(keys, key=lambda key: -self.sizes[key])

    def stages(self, growing: bool) -> Iterator[tuple[list[_Key], int]]:
        """The sizes to change together, each time with how far they may fall; the safest first."""
        batch = self._batch(growing)
        yield from (([key], 1) for key in batch)
        innermost = {keys[-1] for keys in self.keys.values() if keys}
        rest = {key: size for key, size in self.sizes.items() if key not in batch}
        free = {k: size for k, size in rest.items() if size > _SHORT_ROW or k not in innermost}
        for sizes, floor in ((free, _LARGE), (free, _SMALL), (rest, _SMALL)):
            yield [key for key, size in sizes.items() if size > floor], floor
        # What is left of a case whose sizes are all small.
        yield from (
            ([key], 1) for key in sorted(self.sizes, key=lambda key: -self.sizes[key]) if growing
        )


def _level(size: int, floor: int, power: float) -> float:
    """`size` at a power of 1 and `floor` at 0, so that the largest sizes move the most."""
    return float(floor * (size / floor) ** power if size > floor else max(1, power) ** 8)


def _power_for(
    problem: _Problem, sizes: _Sizes, keys: Sequence[_Key], floor: int, work: float
) -> float:
    low, high = 0.0, 32.0
    for _ in range(24):
        power = (low + high) / 2
        trial = {key: min(_level(sizes[key], floor, power), 2**40) for key in keys}
        low, high = (power, high) if problem.work({**sizes, **trial}) < work else (low, power)
    return high


def _nearest_allowed(
    problem: _Problem, sizes: _Sizes, keys: Sequence[_Key], wanted: float
) -> _Sizes | None:
    """None if `requires` holds nowhere near."""
    present = sizes[keys[0]]
    unit = _unit(present, wanted, keys[0] in problem.widths)
    middle = round(wanted / unit) * unit
    near = range(max(unit, middle - 16 * unit), middle + 16 * unit + 1, unit)
    for size in sorted(near, key=lambda size: abs(size - wanted)):
        if problem.allows(trial := {**sizes, **dict.fromkeys(keys, size)}):
            return None if size == present != middle else trial
    return None


def _adjusted(
    problem: _Problem, start: _Sizes, keys: Sequence[_Key], floor: int, work: float
) -> _Sizes:
    """Equal sizes stay equal. The finest go last, and make up for the rounding of the others."""
    sizes, left = start, [key for key in keys if start[key] > floor or floor == 1]
    while left:
        first = min(left, key=lambda key: (key not in problem.widths, start[key]))
        equal = [first, *(key for key in left if start[key] == start[first] and key != first)]
        wanted = _level(start[first], floor, _power_for(problem, sizes, left, floor, work))
        if not (moved := _nearest_allowed(problem, sizes, equal, wanted)):
            return _adjusted(problem, start, [k for k in keys if k not in equal], floor, work)
        sizes, left = moved, [key for key in left if key not in equal]
    return sizes


def scaled(contract: Contract, case: BenchCase, factor: float) -> BenchCase:
    """About `factor` times the work: by the batch, and then by the largest other sizes."""
    binding = bind(contract, case.shapes, case.attributes)
    if binding.layout:
        return _scale_image(contract, case, binding, factor)
    problem = _Problem(contract, case, binding)
    sizes: _Sizes = problem.sizes
    work = factor * problem.work(sizes)
    for keys, floor in problem.stages(growing=factor > 1):
        if 1 / _CLOSE < problem.work(sizes) / work < _CLOSE:
            break
        sizes = _adjusted(problem, sizes, keys, floor, work)
    return replace(case, shapes=problem.shapes(sizes))
