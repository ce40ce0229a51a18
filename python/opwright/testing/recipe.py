"""Builds a case from a short description, which is also its id."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES, LEADING
from opwright.contract.resolve import (
    Binding,
    bind,
    meets_requirements,
    memory_order,
    with_definitions,
)
from opwright.testing import values
from opwright.testing.case import Case, Refusal, Tensor, as_tuple
from opwright.testing.numerics import quantise
from opwright.testing.oracle import Oracle
from opwright.testing.placement import STYLES, Placement, place, strides_of

SCALAR = -1  # as a length: tensors of no dimensions, where the contract allows them
_ATTEMPTS = 12
_Drawn = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    dtype: str
    length: int  # of the dimension under test
    batch: tuple[int, ...] = (3,)  # what `...` stands for
    others: int = 3  # the most that any other dimension has
    style: str = "dense"
    flavour: str = "normal"
    layout: str = "any"
    channels: int = 0
    variant: int = 0  # picks the signature, the dimension under test and the tensor to single out

    @property
    def id(self) -> str:
        return "/".join(
            "x".join(map(str, v)) if isinstance(v, tuple) else str(v) for v in vars(self).values()
        )

    @staticmethod
    def from_id(text: str) -> "Recipe":
        dtype, length, batch, others, style, flavour, layout, channels, variant = text.split("/")
        sizes = tuple(int(size) for size in batch.split("x") if size)
        numbers = int(channels), int(variant)
        return Recipe(dtype, int(length), sizes, int(others), style, flavour, layout, *numbers)


class CaseBuilder:
    def __init__(self, contract: Contract, oracle: Oracle) -> None:
        self.contract, self.oracle = contract, oracle

    def build(
        self, recipe: Recipe, fixed: Mapping[str, Any] | None = None, suffix: str = ""
    ) -> Case:
        """`fixed` overrides drawn arguments.

        A case that cannot meet the contract must be refused.
        """
        rng = np.random.default_rng(zlib.crc32((recipe.id + suffix).encode()))
        for _ in range(_ATTEMPTS):
            drawn, dtypes = self._draw(rng, recipe)
            drawn.update(fixed or {})
            binding = self._bind(drawn, recipe.dtype)
            if binding:
                break
        if recipe.style == "expanded":
            drawn = {
                k: _expand(rng, v) if isinstance(v, np.ndarray) else v for k, v in drawn.items()
            }
        return self._place(rng, recipe, recipe.id + suffix, drawn, dtypes, binding)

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
        try:
            binding = bind(
                self.contract, shapes, {p.name: drawn[p.name] for p in self.contract.attributes}
            )
            return binding if meets_requirements(self.contract, binding, dtype) else None
        except (LookupError, ZeroDivisionError):
            return None

    def _draw_attributes(self, rng: np.random.Generator, recipe: Recipe) -> _Drawn:
        drawn: _Drawn = {}
        for param in self.contract.attributes:
            if param.choices:
                drawn[param.name] = param.choices[rng.integers(len(param.choices))]
            elif param.type == "bool":
                drawn[param.name] = bool(rng.integers(2))
            elif param.has_default:
                drawn[param.name] = param.normalised(param.default)
            elif param.type == "int":
                drawn[param.name] = int(rng.integers(1, 4))
            elif param.type == "float":
                drawn[param.name] = float(rng.integers(1, 17)) / 4
        if self.contract.kind == "image":
            implied = recipe.layout in ("HWC", "NHWC", "HW") and rng.random() < 0.5
            drawn["layout"] = None if implied else recipe.layout
        return drawn

    def _draw_shapes(
        self, rng: np.random.Generator, recipe: Recipe, drawn: _Drawn
    ) -> dict[str, tuple[int, ...]]:
        contract = self.contract
        variant, which = divmod(recipe.variant, len(contract.signatures))
        signature, length = contract.signatures[which], recipe.length and max(recipe.length, 1)
        sizes = {
            s: int(rng.integers(recipe.others // 2 + 1, recipe.others + 1))
            for s in signature.symbols
        }
        batch, layout = recipe.batch, None
        if contract.kind == "image":
            layout = recipe.layout
            batch = (batch or (1,))[:1] if "N" in layout else ()
            by_place = {at: symbol for symbol, (_, at) in signature.symbols.items()}
            chosen = {-3 if variant % 4 == 3 else -2: length, -1: recipe.channels}
            sizes |= {by_place[at]: size for at, size in chosen.items() if at in by_place}
        elif sizes:
            sizes[list(sizes)[-1 - variant % len(sizes)]] = length
        elif recipe.length == SCALAR:
            batch = ()
        else:
            at = len(batch) - variant % (len(batch) + 1) if contract.axis else len(batch)
            batch = (*batch[:at], length, *batch[at:])
            if contract.axis:
                drawn[contract.axis] = at - len(batch) * int(rng.integers(2))
        try:
            sizes = with_definitions(contract, sizes | drawn)
        except LookupError:  # it depends on an argument that reference.py has yet to draw
            sizes |= drawn

        shapes = {}
        for k, tensor in enumerate(contract.inputs):
            if tensor.optional and rng.random() < 0.3:
                continue
            own = batch
            if recipe.style == "broadcast" and contract.broadcast and (k + variant) % 3:
                own = tuple(1 if rng.random() < 0.4 else size for size in batch)
                own = own[int(rng.integers(2)) :]
            shape = list(Binding(signature, sizes, own, layout).shape(tensor.name))
            for at, dim in enumerate(reversed(signature.patterns[tensor.name].dims), 1):
                if dim.or_one and rng.random() < 0.4:
                    shape[-at] = 1
            shapes[tensor.name] = tuple(max(size, 0) for size in shape)
        return shapes

    def _draw(self, rng: np.random.Generator, recipe: Recipe) -> tuple[_Drawn, dict[str, str]]:
        contract = self.contract
        drawn = self._draw_attributes(rng, recipe)
        shapes = self._draw_shapes(rng, recipe, drawn)
        dtypes = {}
        for k, tensor in enumerate(contract.inputs):
            dtype = tensor.dtypes[rng.integers(len(tensor.dtypes))]
            dtypes[tensor.name] = recipe.dtype if dtype == LEADING else dtype
            # Special values go to each input in turn, and then to all at once.
            turn = recipe.variant % (len(contract.inputs) + 1)
            flavour = recipe.flavour if turn in (k, len(contract.inputs)) else "normal"
            shape = shapes.get(tensor.name)
            drawn[tensor.name] = (
                None if shape is None else values.draw(rng, shape, dtypes[tensor.name], flavour)
            )
        for name, value in self.oracle.drawn_arguments(rng, drawn, recipe.dtype).items():
            drawn[name] = (
                quantise(value, dtypes[name]) if name in dtypes and value is not None else value
            )
        if missing := [param.name for param in contract.params if param.name not in drawn]:
            raise ValueError(
                f"{contract.name}: test cases need a value for `{missing[0]}`. Give it a default, "
                "or return it from `def arguments(rng, ...)` in reference.py."
            )
        return contract.with_defaults(drawn), dtypes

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
        names = [tensor.name for tensor in (*contract.inputs, *contract.results)]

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
            for r in contract.results
        ]
        for k, result in enumerate(contract.results if recipe.style == "as_given" else ()):
            model = arguments.get(contract.model_of(result) or "")
            if model and len(model.shape) == len(outputs[k].shape) and all(outputs[k].shape):
                outputs[k] = _ordered_like(outputs[k], model)
        if recipe.style == "in_place":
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
