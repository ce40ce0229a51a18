"""A contract's shapes, worked out in Python: for symbolic sizes, test cases and benchmarks.

Calls are validated in C alone. What is here trusts its arguments, unless it says otherwise.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from opwright.contract.errors import FieldError
from opwright.contract.model import Contract
from opwright.contract.shapes import Pattern, Signature

Shape = tuple[Any, ...]  # of int, or of torch.SymInt


def image_layout(contract: Contract, rank: int, given: str | None) -> str | None:
    fitting = (name for name in contract.layouts if len(name) == rank and given in (None, name))
    return next(fitting, None)


def result_layout(contract: Contract, layout: str, arguments: Mapping[str, Any]) -> str:
    """That of the result, for an image in `layout`."""
    given = contract.result_layout
    return str(arguments.get(given, given)) if given else layout


def layout_at_rank(layout: str, rank: int) -> str:
    """That of a further image: a mask may lack the channels, and HW may gain them."""
    return layout.replace("C", "") if rank < len(layout) else layout + "C" * (rank > len(layout))


def broadcast(a: Sequence[Any], b: Sequence[Any]) -> Shape:
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    return tuple(reversed([y if x == 1 else x for x, y in pairs]))


@dataclass(frozen=True)
class Rows:
    """Where a reduction's rows lie."""

    axis: int
    keepdim: bool
    is_scalar: bool = False  # the first tensor has no dimensions, and counts as a row of one

    def shape(self, batch: Shape, row: Shape) -> Shape:
        if self.is_scalar:
            return () if row == (1,) else row
        return (*batch[: self.axis], *(row or (1,) * self.keepdim), *batch[self.axis :])


@dataclass(frozen=True)
class Binding:
    """The sizes of one call."""

    signature: Signature
    values: Mapping[str, Any]  # symbols, definitions and arguments
    batch: Shape
    layout: str | None = None
    result_layout: str | None = None
    rows: Rows | None = None

    def shape(self, name: str) -> Shape:
        if not (pattern := self.signature.patterns.get(name)):
            return ()  # the count
        if pattern.like:
            model = self.values[pattern.like]
            is_wanted = pattern.wanted is None or pattern.wanted.evaluate(self.values)
            return tuple(model) if is_wanted and model is not None else (0,)
        sizes = tuple(dim.size.evaluate(self.values) for dim in pattern.dims)
        if self.rows:
            return self.rows.shape(self.batch, sizes)
        if self.layout and not pattern.is_image:
            return (*self.batch, *sizes)
        if layout := self.result_layout if name in self.signature.results else self.layout:
            by_letter = dict(zip("NHWC", (*(self.batch or (1,)), *sizes), strict=True))
            layout = "HWC" if layout == "HW" and sizes[2] != 1 else layout
            return tuple(by_letter[letter] for letter in layout)
        return (*self.batch, *sizes) if pattern.batched else sizes


def with_definitions(contract: Contract, values: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(values)
    for name, size in contract.definitions.items():
        result[name] = size.evaluate(result)
    return result


def _fits(signature: Signature, shapes: Mapping[str, Shape], values: Mapping[str, Any]) -> bool:
    ranks_fit = all(
        signature.patterns[name].fits_rank(len(shape)) for name, shape in shapes.items()
    )
    return ranks_fit and (signature.when is None or bool(signature.when.evaluate(values)))


def _batch_of(pattern: Pattern, shape: Shape) -> Shape:
    return shape[: len(shape) - len(pattern.dims)] if pattern.batched else ()


def _of_one_image(pattern: Pattern, shape: Shape, layout: str) -> Shape:
    if not pattern.is_image:
        return shape["N" in layout :]
    by_letter = dict(zip(layout_at_rank(layout, len(shape)), shape, strict=False))
    return tuple(by_letter.get(letter, 1) for letter in "HWC")


def _rows(contract: Contract, shape: Shape, values: Mapping[str, Any]) -> tuple[Rows, Shape]:
    """With the other dimensions. `shape` is the first tensor's."""
    keepdim = bool(values.get(contract.keepdim or ""))
    has_axis = keepdim or contract.role(contract.inputs[0]) == "row"
    axis, rank = int(values[str(contract.axis)]), max(len(shape) + (not has_axis), 1)
    if not -rank <= axis < rank:
        raise LookupError("it has no such dimension")
    axis %= rank
    return Rows(axis, keepdim, has_axis and not shape), (*shape[:axis], *shape[axis + has_axis :])


def bind(contract: Contract, shapes: Mapping[str, Shape], attributes: Mapping[str, Any]) -> Binding:
    """Binds the symbols to the tensors in `shapes`.

    Raises LookupError if they are too few or unfit.
    """
    values = contract.with_defaults(
        {p.name: shapes.get(p.name) for p in contract.inputs} | dict(attributes)
    )
    batch: Shape = ()
    layout = wanted = rows = None
    patterns = contract.signatures[0].patterns
    if contract.reduces_axis:
        rows, batch = _rows(contract, shapes[contract.inputs[0].name], values)
        shapes = {
            name: (shape[rows.axis] if shape else 1,) if patterns[name].dims else ()
            for name, shape in shapes.items()
        }
    if contract.kind == "image":
        shape = shapes.get(contract.inputs[0].name, ())
        if not (layout := image_layout(contract, len(shape), values["layout"])):
            raise LookupError("no layout has that rank")
        by_letter = dict(zip(layout, shape, strict=True))
        batch = (by_letter["N"],) if "N" in layout else ()
        wanted = result_layout(contract, layout, values)
        if batch and "N" not in wanted and batch[0] != 1:
            raise LookupError(f"{wanted} holds one image")
        shapes = {name: _of_one_image(patterns[name], own, layout) for name, own in shapes.items()}
    signature = next((s for s in contract.signatures if _fits(s, shapes, values)), None)
    if signature is None:
        raise LookupError("no entry of `shapes` has those ranks")
    for symbol, (name, at) in signature.symbols.items():
        values[symbol] = shapes[name][at]
    for name, shape in shapes.items():
        batch = broadcast(batch, _batch_of(signature.patterns[name], shape))
    return Binding(signature, with_definitions(contract, values), batch, layout, wanted, rows)


def result_shapes(
    contract: Contract, shapes: Mapping[str, Shape], attributes: Mapping[str, Any]
) -> list[Shape]:
    """A size that depends on data is at its bound."""
    binding = bind(contract, shapes, attributes)
    return [binding.shape(result.name) for result in contract.results]


def memory_order(shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """A tensor's dimensions from outermost to innermost. Those that take no step stay in place."""
    moving = [d for d, stride in enumerate(strides) if stride and shape[d] > 1]
    ordered = iter(sorted(moving, key=lambda d: -abs(strides[d])))
    return [next(ordered) if d in moving else d for d in range(len(shape))]


def meets_requirements(contract: Contract, binding: Binding, dtype: str | None = None) -> bool:
    """Without a `dtype`, those that depend on it are passed over."""
    conditions = (required.condition for required in contract.requirements)
    values = {**binding.values, "dtype": dtype}
    return all(c.evaluate(values) for c in conditions if dtype or "dtype" not in c.names)


def exemption(contract: Contract, binding: Binding, dtype: str, peer: str, result: str) -> str:
    """Why `peer` need not confirm that result of a call; empty if it must."""
    values = {"peer": peer, "result": result, **binding.values, "dtype": dtype}
    for each in contract.no_second_opinion:
        # A condition that has no value for a call, as of a list that is too short, is not met.
        with suppress(LookupError, TypeError, ZeroDivisionError):
            if each.condition.evaluate(values):
                return each.reason
    return ""


def complete_shapes(
    contract: Contract, shapes: Mapping[str, Shape], attributes: Mapping[str, Any]
) -> dict[str, Shape]:
    """Adds the shapes of the required tensors that follow from those given."""
    try:
        binding = bind(contract, shapes, attributes)
        wanted = [p.name for p in contract.inputs if p.name in shapes or not p.optional]
        complete = {
            name: shapes[name] if name in shapes else binding.shape(name) for name in wanted
        }
        for name, shape in shapes.items() if binding.layout or binding.rows else ():
            if [n for n in shape if n != 1] != [n for n in binding.shape(name) if n != 1]:
                raise LookupError(
                    f"`{name}` is {list(shape)}, and must be {list(binding.shape(name))}"
                )
        for name, shape in {} if binding.layout or binding.rows else shapes.items():
            dims = binding.signature.patterns[name].dims
            sizes = zip(dims[::-1], shape[::-1], binding.shape(name)[::-1], strict=False)
            if any(given != size and not (dim.or_one and given == 1) for dim, given, size in sizes):
                raise LookupError(
                    f"`{name}` is {list(shape)}, and must be {list(binding.shape(name))}"
                )
        if not meets_requirements(contract, binding):
            raise LookupError("it breaks `requires`")
        return complete
    except (LookupError, ZeroDivisionError) as error:
        reason = f"it lacks `{error.args[0]}`" if isinstance(error, KeyError) else str(error)
        raise FieldError(
            f"the case {dict(shapes)} does not fit: {reason}", "give shapes that match `shapes`"
        ) from None
