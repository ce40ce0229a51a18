"""From a recipe to a call's shapes and scalar arguments, solved against the contract."""

import ast
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.expression import Expression
from opwright.contract.resolve import Binding, Rows, meets_requirements, with_definitions
from opwright.contract.shapes import Signature
from opwright.testing import scalars, sizes
from opwright.testing.recipe import SCALAR, Recipe
from opwright.testing.sizes import BATCH, INNER, ROW, Call
from opwright.testing.solver import Problem, Unknown

_Values = dict[str, Any]
_LOWEST = -300  # of an integer argument


def generator(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def checked(contract: Contract, call: Call) -> Binding | None:
    """None if the contract does not allow the call."""
    try:
        binding = call.binding(contract)
        shapes = [
            binding.shape(name) for name in (*call.shapes, *(r.name for r in contract.results))
        ]
        is_valid = all(size >= 0 for shape in shapes for size in shape)
        return binding if is_valid and meets_requirements(contract, binding, call.dtype) else None
    except (LookupError, ZeroDivisionError):
        return None


class Drafter:
    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        self.problem = cache(self._problem)
        self._numbers = scalars.numbers(contract)

    def _problem(
        self, which: int, least: int = 1, ignored: frozenset[str] = frozenset()
    ) -> Problem:
        """`requires`, and that each derived size of one signature is at least `least`."""
        signature = self.contract.signatures[which]
        conditions = [required.condition for required in self.contract.requirements]
        conditions += [signature.when] if signature.when else []
        derived = {dim.size: None for p in signature.patterns.values() for dim in p.dims}
        conditions += [
            Expression.of(ast.Compare(size.tree, [ast.GtE()], [ast.Constant(least)]))
            for size in derived
            if size.names and size.symbol not in signature.symbols
        ]
        return Problem(conditions, self.contract.definitions).without(ignored)

    @cached_property
    def names_in_shapes(self) -> set[str]:
        """Those that the shapes, or their validity, depend on."""
        problems = map(self.problem, range(len(self.contract.signatures)))
        wanted = (p.wanted for s in self.contract.signatures for p in s.patterns.values())
        return set().union(*(p.names for p in problems), *(w.names for w in wanted if w))

    def _attributes(self, rng: np.random.Generator, recipe: Recipe, seed: str) -> _Values:
        contract, own = self.contract, generator(f"{seed} numbers")
        name, _, value = recipe.focus.partition("=")
        drawn: _Values = {}
        for param in contract.attributes:
            if param.choices:
                drawn[param.name] = param.choices[rng.integers(len(param.choices))]
            elif param.type == "bool":
                drawn[param.name] = bool(rng.integers(2))
            if param in self._numbers:
                item = ast.literal_eval(value) if value and name == param.name else None
                drawn[param.name] = scalars.draw(own, contract, param, recipe.channels, item)
            elif param.optional and own.random() < 0.25:
                drawn[param.name] = None
        if contract.axis:
            drawn[contract.axis] = -1
        if contract.kind == "image":
            implied = recipe.layout in ("HWC", "NHWC", "HW") and rng.random() < 0.5
            drawn["layout"] = None if implied else recipe.layout
        return drawn

    def _tested(self, recipe: Recipe, signature: Signature, variant: int) -> str:
        """The dimension that gets the recipe's length."""
        if recipe.focus and "=" not in recipe.focus:
            return recipe.focus
        if self.contract.kind == "image":
            wanted = -3 if variant % 4 == 3 else -2
            return next((s for s, (_, at) in signature.symbols.items() if at == wanted), "")
        symbols = list(signature.symbols)
        return symbols[-1 - variant % len(symbols)] if symbols else ROW

    def _batch(
        self, rng: np.random.Generator, recipe: Recipe, tested: str, variant: int, values: _Values
    ) -> tuple[int, ...]:
        """It also sets the axis in `values`."""
        batch, length, axis = recipe.batch, recipe.length, self.contract.axis
        if self.contract.kind == "image":
            images = (length,) if tested == BATCH else (batch or (1,))[:1]
            return images if "N" in recipe.layout else ()
        if self.contract.reduces_axis:
            batch = {BATCH: (length, recipe.others), INNER: (recipe.others, length)}.get(
                tested, batch
            )
            at = {BATCH: 2, INNER: 0}.get(tested, len(batch) - variant % (len(batch) + 1))
            values[str(axis)] = at - (len(batch) + 1) * int(rng.integers(2))
            return batch
        if tested == BATCH:
            is_all = ROW not in sizes.dimensions(self.contract, self.contract.signatures[0])
            return (length,) if is_all else (length, recipe.others)
        if tested == INNER:
            values[str(axis)] = 0
            return (recipe.others, length)
        if tested != ROW:
            return batch
        if length == SCALAR:
            return ()
        at = len(batch) - variant % (len(batch) + 1) if axis else len(batch)
        batch = (*batch[:at], length, *batch[at:])
        if axis:
            values[axis] = at - len(batch) * int(rng.integers(2))
        return batch

    def _unknowns(
        self, recipe: Recipe, signature: Signature, values: _Values, given: Collection[str]
    ) -> Iterator[tuple[Unknown, bool]]:
        """Each, and whether it is better left alone: a default, or the channels."""
        contract = self.contract
        for symbol in signature.symbols:
            if not sizes.is_channels(contract, signature, symbol):
                yield Unknown(symbol), False
            elif recipe.layout != "HW":
                yield Unknown(symbol, candidates=contract.channels), True
        for param in self._numbers:
            if param.name in given or (value := values[param.name]) is None:
                continue
            is_float = scalars.item_type(param) == "float"
            candidates = scalars.every_value(contract, param, recipe.dtype) if is_float else ()
            is_default = param.has_default and value == param.normalised(param.default)
            for index in range(len(value)) if isinstance(value, tuple) else [None]:
                unknown = Unknown(param.name, index, candidates, least=_LOWEST)
                yield unknown, is_default or recipe.focus.startswith(f"{param.name}=")

    def _solved(
        self,
        problem: Problem,
        unknowns: list[tuple[Unknown, bool]],
        tested: tuple[str, int | None],
        recipe: Recipe,
        values: _Values,
        seed: str,
    ) -> _Values:
        """It changes what the recipe is about only if nothing else will do."""
        order = generator(f"{seed} order").permutation(len(unknowns))
        rest = [unknowns[k] for k in order if (unknowns[k][0].name, unknowns[k][0].index) != tested]
        own = [u for u, _ in unknowns if (u.name, u.index) == tested and recipe.length]
        free, kept = ([u for u, is_kept in rest if is_kept == which] for which in (False, True))
        values = dict(problem.on(tested[0]).solve(values, own) or values)
        second = kept if recipe.focus and "=" not in recipe.focus else own
        tiers = (free, second + free, free + own, own + free + kept)
        for tried in dict.fromkeys(map(tuple, tiers)):
            if solved := problem.solve(values, tried):
                return dict(solved)
        return values

    def draft(
        self,
        rng: np.random.Generator,
        recipe: Recipe,
        seed: str,
        fixed: Mapping[str, Any],
        ignored: frozenset[str] | None = frozenset(),
    ) -> Call:
        """Conditions on the `ignored` arguments are not solved; with None, none is.

        `seed` picks the numbers, apart from `rng`, so that they do not disturb the elements.
        """
        contract = self.contract
        values = self._attributes(rng, recipe, seed) | dict(fixed)
        variant, which = divmod(recipe.variant, len(contract.signatures))
        signature, length = contract.signatures[which], recipe.length and max(recipe.length, 1)
        for symbol in signature.symbols:
            values[symbol] = int(rng.integers(recipe.others // 2 + 1, recipe.others + 1))
            if sizes.is_channels(contract, signature, symbol):
                values[symbol] = recipe.channels
        tested = self._tested(recipe, signature, variant)
        place: tuple[str, int | None] = (tested, None)
        if asked := sizes.asked_for(contract, signature).get(tested):
            place = sizes.place_of(asked) or place
        if values.get(place[0]) is not None:
            values = Unknown(*place).set_to(length, values)
        batch = self._batch(rng, recipe, tested, variant, values)

        values |= {"dtype": recipe.dtype} | {tensor.name: () for tensor in contract.inputs}
        if ignored is not None:
            problem = self.problem(which, min(length, 1), ignored)
            if not problem.holds(values):
                unknowns = list(self._unknowns(recipe, signature, values, {*fixed, *ignored}))
                values = self._solved(problem, unknowns, place, recipe, values, seed)
        attributes = {param.name: values[param.name] for param in contract.attributes}
        layout = recipe.layout if contract.kind == "image" else None
        rows = None
        if contract.reduces_axis:
            keepdim = bool(values.get(contract.keepdim or ""))
            is_scalar = recipe.length == SCALAR and (
                keepdim or contract.role(contract.inputs[0]) == "row"
            )
            rows = Rows(values[str(contract.axis)] % (len(batch) + 1), keepdim, is_scalar)
        binding = Binding(signature, values, batch, layout, rows=rows)
        return Call(recipe.dtype, self._shapes(rng, recipe, binding, variant), attributes)

    def _shapes(
        self, rng: np.random.Generator, recipe: Recipe, binding: Binding, variant: int
    ) -> dict[str, tuple[int, ...]]:
        contract, signature, shapes = self.contract, binding.signature, {}
        values = dict(binding.values)
        try:
            values = with_definitions(contract, values)
        except (LookupError, ZeroDivisionError):  # unsolved, so the call will be refused
            values |= dict.fromkeys(contract.definitions, 1)
        for k, tensor in enumerate(contract.inputs):
            if tensor.optional and rng.random() < 0.3:
                continue
            batch = binding.batch
            if (
                recipe.style == "broadcast"
                and contract.broadcast
                and (k + variant) % 3
                and not tensor.alias
            ):
                batch = tuple(1 if rng.random() < 0.4 else size for size in batch)
                batch = batch[int(rng.integers(2)) :]
            dims = signature.patterns[tensor.name].dims
            try:
                shape = list(replace(binding, values=values, batch=batch).shape(tensor.name))
            except (LookupError, ZeroDivisionError):
                shape = [1] * len(dims)
            for at, dim in enumerate(reversed(dims), 1):
                if dim.or_one and rng.random() < 0.4:
                    shape[-at] = 1
            layout = binding.layout or ""
            is_mask = (
                k and contract.is_image(tensor) and "C" in layout and len(shape) == len(layout)
            )
            if is_mask and shape[layout.index("C")] == 1 and rng.random() < 0.5:
                del shape[layout.index("C")]
            shapes[tensor.name] = tuple(max(size, 0) for size in shape)
        return shapes
