"""Builds cases: it fills a call's tensors, and places them in memory."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.resolve import Binding, memory_order
from opwright.testing import values
from opwright.testing.case import Case, Refusal, Tensor, as_tuple
from opwright.testing.drafting import Drafter, checked, generator
from opwright.testing.numerics import quantise
from opwright.testing.oracle import Oracle
from opwright.testing.placement import STYLES, Placement, place, strides_of
from opwright.testing.recipe import Recipe, base_recipe
from opwright.testing.sizes import Call

_ATTEMPTS = 12
_DISTINCT_IMAGES = 500
_Drawn = dict[str, Any]


class CaseBuilder:
    def __init__(self, contract: Contract, oracle: Oracle) -> None:
        self.contract, self.oracle, self.drafter = contract, oracle, Drafter(contract)

    def build(
        self, recipe: Recipe, fixed: Mapping[str, Any] | None = None, suffix: str = ""
    ) -> Case:
        """`fixed` overrides drawn arguments.

        A case that cannot meet the contract must be refused.
        """
        name, fixed = recipe.id + suffix, fixed or {}
        rng = generator(name)
        for attempt in range(_ATTEMPTS):
            seed, start = f"{name} {attempt}", rng.bit_generator.state
            call = self.drafter.draft(rng, recipe, seed, fixed, self.chosen)
            drawn, dtypes = self._elements(rng, recipe, call)
            before_choice = rng.bit_generator.state
            drawn = self._with_choices(rng, drawn, dtypes, recipe.dtype) | dict(fixed)
            if not (binding := self._bind(drawn, recipe.dtype)) and self.chosen:
                # The sizes are solved for the numbers that `arguments` chose. It then gets the
                # same random numbers again, and so is likely to choose alike.
                rng.bit_generator.state = start
                chosen = {**{key: drawn[key] for key in self.chosen}, **fixed}
                call = self.drafter.draft(rng, recipe, seed, chosen)
                drawn, dtypes = self._elements(rng, recipe, call)
                rng.bit_generator.state = before_choice
                drawn = self._with_choices(rng, drawn, dtypes, recipe.dtype) | dict(fixed)
                binding = self._bind(drawn, recipe.dtype)
            if binding:
                break
        if recipe.style == "expanded":
            drawn = {
                k: _expand(rng, v) if isinstance(v, np.ndarray) else v for k, v in drawn.items()
            }
        return self._place(rng, recipe, name, drawn, dtypes, binding)

    def unsolved(self, recipe: Recipe) -> Case | None:
        """The call with the recipe's very sizes, where the solver would change them."""
        name, ignored = f"{recipe.id}+unsolved", self.chosen
        solved, call = (
            self.drafter.draft(generator(name), recipe, name, {}, each) for each in (ignored, None)
        )
        if call == solved:
            return None
        rng = generator(name)
        drawn, dtypes = self._elements(rng, recipe, call)
        # `arguments` may count on a valid call, and is not needed for a refusal.
        if checked(self.contract, call):
            drawn = self._with_choices(rng, drawn, dtypes, recipe.dtype)
        return self._place(rng, recipe, name, drawn, dtypes, self._bind(drawn, recipe.dtype))

    def exactly(
        self, name: str, call: Call, orders: Mapping[str, tuple[int, ...]] | None = None
    ) -> Case:
        """That very call, which is valid. `arguments` may only choose its elements.

        `orders` lists a tensor's dimensions from the outermost in memory.
        """
        rng, recipe = generator(name), Recipe(call.dtype, 0, style="as_given")
        drawn, dtypes = self._elements(rng, recipe, call)
        chosen = self._with_choices(rng, drawn, dtypes, call.dtype, keep_shapes=True)
        is_changed = any(chosen[key] is not drawn[key] for key in call.shapes)
        for key, shape in call.shapes.items():
            array = drawn[key] if chosen[key] is None else _repeated(chosen[key], shape)
            order = (orders or {}).get(key, range(len(shape)))
            drawn[key] = array.transpose(order).copy().transpose(np.argsort(order).astype(int))
        # The elements may rest on a number, as a loss's targets do on the index to ignore.
        if is_changed and all(np.shape(chosen[key]) == shape for key, shape in call.shapes.items()):
            shaping = self.drafter.names_in_shapes
            drawn |= {key: chosen[key] for key in self.chosen - shaping}
        return self._place(rng, recipe, name, drawn, dtypes, self._bind(drawn, call.dtype))

    def without_elements(self, name: str, call: Call) -> Case:
        """That very call, which is valid, with dense tensors that hold poison."""
        contract, rng = self.contract, generator(name)
        binding = call.binding(contract)

        def tensor(dtype: str, shape: tuple[int, ...]) -> Tensor:
            return Tensor(dtype, shape, place(rng, shape, DTYPES[dtype].itemsize, "dense"))

        given = {
            p.name: tensor(p.dtype_for(call.dtype), call.shapes[p.name])
            for p in contract.inputs
            if p.name in call.shapes
        }
        arguments = {
            p.name: given.get(p.name, call.attributes.get(p.name)) for p in contract.params
        }
        outputs = (tensor(r.dtype_for(call.dtype), binding.shape(r.name)) for r in contract.outputs)
        return Case(name, call.dtype, arguments, tuple(outputs))

    @cached_property
    def chosen(self) -> frozenset[str]:
        """The scalar arguments that `arguments` in reference.py chooses."""
        contract, rng = self.contract, generator("")
        recipe = base_recipe(contract, contract.dtypes[0])
        drawn, _ = self._elements(rng, recipe, self.drafter.draft(rng, recipe, "", {}))
        chosen = self.oracle.drawn_arguments(rng, drawn, recipe.dtype)
        return frozenset(param.name for param in contract.attributes if param.name in chosen)

    @cached_property
    def samples(self) -> list[Case]:
        return [self.from_sample(*numbered) for numbered in enumerate(self.oracle.samples())]

    def from_sample(self, number: int, sample: Mapping[str, Any]) -> Case:
        contract = self.contract
        given = np.asarray(sample[contract.leading.name]).dtype.name
        is_chosen = isinstance(sample[contract.leading.name], np.ndarray) and given != "float64"
        dtype = sample.get("dtype") or (
            given if is_chosen and given in contract.dtypes else contract.dtypes[0]
        )
        drawn = contract.with_defaults(sample)
        dtypes = {tensor.name: tensor.dtype_for(dtype) for tensor in contract.inputs}
        drawn |= {
            name: quantise(drawn[name], dtypes[name]) for name in dtypes if drawn[name] is not None
        }
        binding = self._bind(drawn, dtype)
        if not binding:
            raise ValueError(
                f"sample {number} of {contract.name}'s reference.py breaks the contract's "
                "`requires`"
            )
        recipe = Recipe(dtype, 0, style="as_given")
        case = self._place(
            np.random.default_rng(number), recipe, f"sample/{number}", drawn, dtypes, binding
        )
        expected = sample.get("expected")
        return replace(case, expected=None if expected is None else as_tuple(expected))

    def _bind(self, drawn: _Drawn, dtype: str) -> Binding | None:
        shapes = {name: v.shape for name, v in drawn.items() if isinstance(v, np.ndarray)}
        attributes = {param.name: drawn[param.name] for param in self.contract.attributes}
        return checked(self.contract, Call(dtype, shapes, attributes))

    def _elements(
        self, rng: np.random.Generator, recipe: Recipe, call: Call
    ) -> tuple[_Drawn, dict[str, str]]:
        """Every argument, and each tensor's dtype."""
        inputs, drawn, dtypes = self.contract.inputs, dict(call.attributes), {}
        for k, tensor in enumerate(inputs):
            dtype = tensor.dtypes[rng.integers(len(tensor.dtypes))]
            dtypes[tensor.name] = recipe.dtype if dtype == LEADING else dtype
            # Special values go to each input in turn, and then to all at once.
            turn = recipe.variant % (len(inputs) + 1)
            flavour = recipe.flavour if turn in (k, len(inputs)) else "normal"
            shape = call.shapes.get(tensor.name)
            drawn[tensor.name] = (
                None if shape is None else values.draw(rng, shape, dtypes[tensor.name], flavour)
            )
            if shape and self.contract.kind == "image" and len(call.shapes[inputs[0].name]) == 4:
                # A reference takes one image at a time, so it is spared most of a long batch.
                drawn[tensor.name] = _repeated(drawn[tensor.name][:_DISTINCT_IMAGES], shape)
        return self.contract.with_defaults(drawn), dtypes

    def _with_choices(
        self,
        rng: np.random.Generator,
        drawn: _Drawn,
        dtypes: Mapping[str, str],
        dtype: str,
        keep_shapes: bool = False,
    ) -> _Drawn:
        chosen = {
            name: quantise(value, dtypes[name]) if name in dtypes and value is not None else value
            for name, value in self.oracle.drawn_arguments(rng, drawn, dtype, keep_shapes).items()
        }
        return self.contract.with_defaults(drawn | chosen)

    def _place(
        self,
        rng: np.random.Generator,
        recipe: Recipe,
        name: str,
        drawn: _Drawn,
        dtypes: Mapping[str, str],
        binding: Binding | None,
    ) -> Case:
        contract = self.contract
        names = [tensor.name for tensor in (*contract.inputs, *contract.outputs)]

        def tensor(
            name: str, dtype: str, shape: tuple[int, ...], array: np.ndarray | None
        ) -> Tensor:
            style = recipe.style
            if style == "mixed":
                style = STYLES[rng.integers(len(STYLES))]
            elif style.startswith("wide") and names.index(name) != recipe.variant % len(names):
                style = "dense"
            if style in ("expanded", "as_given") and array is not None and array.size:
                strides = tuple(s // array.itemsize for s in array.strides)
                return Tensor(dtype, shape, Placement(strides), array)
            return Tensor(dtype, shape, place(rng, shape, DTYPES[dtype].itemsize, style), array)

        arguments = {
            k: tensor(k, dtypes[k], v.shape, v) if isinstance(v, np.ndarray) else v
            for k, v in drawn.items()
        }
        outputs = [
            tensor(
                r.name, r.dtype_for(recipe.dtype), binding.shape(r.name) if binding else (1,), None
            )
            for r in contract.outputs
        ]
        for k, result in enumerate(contract.results if recipe.style == "as_given" else ()):
            model = arguments.get(contract.model_of(result) or "")
            if model and len(model.shape) == len(outputs[k].shape) and all(outputs[k].shape):
                outputs[k] = _ordered_like(outputs[k], model)
        # Half of the cases of an operator with written arguments are in place.
        if contract.written and binding and zlib.crc32(name.encode()) % 2:
            for k, result in enumerate(contract.results):
                own = arguments.get(result.updates or "")
                if own and own.shape == outputs[k].shape and 0 not in own.placement.strides:
                    outputs[k] = own
        elif recipe.style == "in_place" and not contract.written:
            outputs[0] = arguments[contract.inputs[recipe.variant % len(contract.inputs)].name]
        refusal = None if binding else Refusal(ValueError, tuple(drawn))
        return Case(name, recipe.dtype, arguments, tuple(outputs), refusal)


def _ordered_like(result: Tensor, model: Tensor) -> Tensor:
    """A dense result whose dimensions lie in memory as those of `model` do."""
    order = memory_order(model.shape, model.placement.strides)[::-1]
    return replace(result, placement=Placement(tuple(strides_of(result.shape, order))))


def _expand(rng: np.random.Generator, array: np.ndarray) -> np.ndarray:
    """The array with one dimension repeating its first entry, at stride 0."""
    if not array.ndim or not array.size:
        return array
    return np.broadcast_to(np.take(array, [0], axis=rng.integers(array.ndim)), array.shape)


def _repeated(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The array, cut to that shape or extended by its own slices.

    They follow no period, which a wrong index could hide in, and the same order in every tensor.
    """
    if array.ndim != len(shape) or not array.size:
        return np.resize(array, shape)
    for axis, size in enumerate(shape):
        if (given := array.shape[axis]) != size:
            more = np.random.default_rng(size).integers(given, size=size)
            array = np.take(array, np.r_[np.arange(given), more][:size], axis)
    return array
