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
from opwright.contract.schema import RESULT
from opwright.contract.shapes import Pattern, Signature

Shape = tuple[Any, ...]  # of int, or of torch.SymInt


def image_layout(contract: Contract, rank: int, given: str | None) -> str | None:
    fitting = (name for name in contract.layouts if len(name) == rank and given in (None, name))
    return next(fitting, None)


def result_layout(contract: Contract, layout: str, arguments: Mapping[str, Any]) -> str:
    """That of the result, for an image in `layout`."""
    given = contract.result_layout
    return str(arguments.get(given, given)) if given else layout


def broadcast(a: Sequence[Any], b: Sequence[Any]) -> Shape:
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    return tuple(reversed([y if x == 1 else x for x, y in pairs]))


@dataclass(frozen=True)
class Binding:
    """The sizes of one call."""

    signature: Signature
    values: Mapping[str, Any]  # symbols, definitions and arguments
    batch: Shape
    layout: str | None = None
    result_layout: str | None = None

    def shape(self, name: str) -> Shape:
        pattern = self.signature.patterns[name]
        if pattern.like:
            model = self.values[pattern.like]
            is_wanted = pattern.wanted is None or pattern.wanted.evaluate(self.values)
            return tuple(model) if is_wanted and model is not None else (0,)
        sizes = tuple(dim.size.evaluate(self.values) for dim in pattern.dims)
        if layout := self.result_layout if name == RESULT else self.layout:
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


def bind(contract: Contract, shapes: Mapping[str, Shape], attributes: Mapping[str, Any]) -> Binding:
    """Binds the symbols to the tensors in `shapes`.

    Raises LookupError if they are too few or unfit.
    """
    values = contract.with_defaults(
        {p.name: shapes.get(p.name) for p in contract.inputs} | dict(attributes)
    )
    batch: Shape = ()
    layout = wanted = None
    if contract.kind == "image":
        ((name, shape),) = shapes.items() or [("", ())]
        if not (layout := image_layout(contract, len(shape), values["layout"])):
            raise LookupError("no layout has that rank")
        by_letter = dict(zip(layout, shape, strict=True))
        batch = (by_letter["N"],) if "N" in layout else ()
        wanted = result_layout(contract, layout, values)
        if batch and "N" not in wanted and batch[0] != 1:
            raise LookupError(f"{wanted} holds one image")
        shapes = {name: tuple(by_letter.get(letter, 1) for letter in "HWC")}
    signature = next((s for s in contract.signatures if _fits(s, shapes, values)), None)
    if signature is None:
        raise LookupError("no entry of `shapes` has those ranks")
    for symbol, (name, at) in signature.symbols.items():
        values[symbol] = shapes[name][at]
    for name, shape in shapes.items():
        batch = broadcast(batch, _batch_of(signature.patterns[name], shape))
    return Binding(signature, with_definitions(contract, values), batch, layout, wanted)


def result_shapes(
    contract: Contract, shapes: Mapping[str, Shape], attributes: Mapping[str, Any]
) -> list[Shape]:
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
        for name, shape in {} if binding.layout else shapes.items():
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
