"""Which cases an example gets. The lengths, strides and values are those of op_library's matrix."""

from collections.abc import Iterator
from dataclasses import replace

from opwright.testing.matrix import LENGTHS, LONG, THREADED_BYTES
from opwright.testing.placement import STYLES
from opwright.verification.domain import FLAVOURS
from opwright.verification.space import Recipe, Sizes, Space

_STYLES = (*STYLES[1:], "expanded", "mixed")
_BEYOND_16_BITS = 66_000
# What `skip` can name, each with the styles, flavours or focuses that it stands for.
FAMILIES = {
    "sizes": ("size", "long", "empty", "odd"),
    "long": ("long",),
    "empty": ("empty",),
    "strides": ("padded", "strided", "reversed", "transposed", "expanded", "mixed"),
    "misaligned": ("misaligned", "mixed"),
    "scalars": ("scalar",),
    **{flavour: (flavour,) for flavour in FLAVOURS[1:]},
}


def _of_sizes(space: Space, usual: Sizes, odd: Sizes) -> Iterator[Recipe]:
    for n, symbol in enumerate(space.symbols):
        yield Recipe(symbol.set_to(0, usual), "empty")
        for length in LENGTHS:
            yield Recipe(symbol.set_to(length, usual), f"size {n}", again=length in (1, 33))
        thin = usual
        for other in space.symbols:
            thin = other.set_to(min(other.of(usual), 2), thin)
        for length in (*LONG, _BEYOND_16_BITS):
            # A candidate may refuse thin tensors, and wide ones cost too much at every length.
            yield Recipe(symbol.set_to(length, thin), f"long {n}")
            yield from [Recipe(symbol.set_to(length, usual), f"long {n}")] * (length in LONG[2:4])
        yield Recipe(symbol.set_to(LONG[3], thin), f"long {n}", flavour="offset")
        yield Recipe(symbol.set_to(257, odd), f"size {n}", flavour="inf")
    if space.symbols:
        first = space.symbols[0]
        times = THREADED_BYTES // 2 // max(space.elements(usual), 1) + 1
        yield Recipe(first.set_to(first.of(usual) * times, usual), "long 0", again=True)


def _of_one_shape(space: Space, sizes: Sizes, focus: str) -> Iterator[Recipe]:
    recipe = Recipe(sizes, focus)
    yield replace(recipe, again=True)
    turns = [None, *(space.domains if len(space.domains) > 1 else ())]
    for only in turns[:9]:
        yield from (replace(recipe, style=style, only=only) for style in _STYLES)
        if any(d.has_flavours for k, d in space.domains.items() if only in (k, None)):
            yield from (replace(recipe, flavour=flavour, only=only) for flavour in FLAVOURS[1:])
    for leaf, values in space.scalars.items():
        yield from (replace(recipe, focus=f"scalar {focus}", scalars={leaf: v}) for v in values)


def labels(recipe: Recipe) -> set[str]:
    style = "misaligned" if recipe.style == "offset" else recipe.style
    return {style, recipe.flavour, *recipe.focus.split()}


def recipes(space: Space, usual: Sizes) -> Iterator[Recipe]:
    """`usual` is small, and the candidate takes it."""
    odd = usual
    for n, symbol in enumerate(reversed(space.symbols)):
        odd = symbol.set_to((37, 6, 3, 5, 2)[min(n, 4)], odd)
    yield from _of_one_shape(space, usual, "usual")
    if odd != usual:
        yield from _of_one_shape(space, odd, "odd")
    yield from _of_sizes(space, usual, odd)
