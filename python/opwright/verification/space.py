"""The calls that are like one example, as far as the reference allows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from opwright.contract.dtypes import DTYPES
from opwright.testing.drafting import generator
from opwright.testing.placement import STYLES, Placement, place
from opwright.verification import arrays
from opwright.verification.arrays import NUMPY, Array
from opwright.verification.domain import Domain, Drawing
from opwright.verification.subject import Standard, Trial

Slot = tuple[int, int | None]  # a leaf and its dimension; None for an int that is a size
Sizes = Mapping[Slot, int]


@dataclass(frozen=True)
class Symbol:
    """A free size. Each of its slots is a multiple of it."""

    factors: Mapping[Slot, int]
    step: int = 1  # the reference takes only multiples of this

    def of(self, sizes: Sizes) -> int:
        slot, factor = next(iter(self.factors.items()))
        return sizes[slot] // factor

    def set_to(self, length: int, sizes: Sizes) -> dict[Slot, int]:
        length = -(-length // self.step) * self.step
        return {**sizes, **{slot: length * factor for slot, factor in self.factors.items()}}


@dataclass(frozen=True)
class Recipe:
    sizes: Sizes
    focus: str = ""  # what it tests
    style: str = "dense"
    flavour: str = "normal"
    only: int | None = None  # the one leaf that has the style or the flavour
    scalars: Mapping[int, Any] = field(default_factory=dict)
    dtype: str | None = None  # in place of the example's first floating one
    again: bool = False
    is_example: bool = False


@dataclass
class Space:
    example: int
    leaves: list[Any]
    names: list[str]
    sizes: Sizes  # the example's
    symbols: list[Symbol] = field(default_factory=list)
    domains: dict[int, Domain] = field(default_factory=dict)  # other arrays stay as they are
    bounds: dict[int, Slot] = field(
        default_factory=dict
    )  # the size that a leaf's indices are below
    scalars: dict[int, list[Any]] = field(default_factory=dict)  # other values
    standard: Standard = field(default_factory=Standard)

    @property
    def arrays(self) -> list[int]:
        return [k for k, x in enumerate(self.leaves) if arrays.is_array(x)]

    def shape(self, leaf: int, sizes: Sizes) -> tuple[int, ...]:
        return tuple(sizes[leaf, d] for d in range(self.leaves[leaf].ndim))

    def elements(self, sizes: Sizes) -> int:
        return sum(math.prod(self.shape(k, sizes)) for k in self.arrays)

    def _array(self, leaf: int, recipe: Recipe, seed: str) -> Array:
        x, shape, domain = self.leaves[leaf], self.shape(leaf, recipe.sizes), self.domains[leaf]
        rng, dtype, home = generator(seed), arrays.dtype_of(x), arrays.home_of(x)
        every = (arrays.dtype_of(self.leaves[k]) for k in self.arrays)
        floats = (own for own in every if DTYPES[own].floating)
        dtype = recipe.dtype if recipe.dtype and dtype == next(floats, None) else dtype
        if leaf in self.bounds:
            domain = Domain(
                0, max(recipe.sizes[self.bounds[leaf]] - 1, 0), domain.pool, domain.is_sorted
            )
        is_chosen = recipe.only in (None, leaf)
        flavour = recipe.flavour if is_chosen and domain.has_flavours else "normal"
        style = recipe.style if is_chosen else "dense"
        style = STYLES[rng.integers(len(STYLES))] if style == "mixed" else style
        style = "strided" if style == "reversed" and home != NUMPY else style
        placement = place(rng, shape, DTYPES[dtype].itemsize, style)
        if style == "expanded" and shape and leaf not in self.standard.writes:
            d = int(rng.integers(len(shape)))
            strides = place(rng, (*shape[:d], 1, *shape[d + 1 :]), 1, "dense").strides
            placement = Placement((*strides[:d], 0, *strides[d + 1 :]))
        drawing = Drawing(shape, domain, flavour, int(rng.integers(2**31)))
        return Array(dtype, drawing, placement, home, getattr(x, "requires_grad", False))

    def trial(self, recipe: Recipe) -> Trial:
        changed: dict[int, Any] = {}
        if not recipe.is_example:
            seed = f"{list(recipe.sizes.values())} {recipe.style} {recipe.flavour} {recipe.only}"
            changed = {k: self._array(k, recipe, f"{seed} {k}") for k in self.domains}
            changed |= {k: size for (k, d), size in recipe.sizes.items() if d is None}
        return Trial(self.example, {**changed, **recipe.scalars}, self.standard, recipe.again)

    def size_text(self, slot: Slot) -> str:
        for letter, symbol in zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", self.symbols, strict=False):
            if factor := symbol.factors.get(slot):
                return letter if factor == 1 else f"{factor} * {letter}"
        return str(self.sizes[slot])

    def __str__(self) -> str:
        """As in `x[A, B], weight[B], eps varied`."""

        def text(k: int, name: str) -> str:
            if k in self.arrays:
                sizes = (self.size_text((k, d)) for d in range(self.leaves[k].ndim))
                return f"{name}[{', '.join(sizes)}]"
            if any((k, None) in symbol.factors for symbol in self.symbols):
                return f"{name} = {self.size_text((k, None))}"
            return f"{name} {'varied' if k in self.scalars else 'as given'}"

        return ", ".join(text(k, name) for k, name in enumerate(self.names))
