"""Which cases an operator gets."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES
from opwright.testing import scalars, sizes
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case
from opwright.testing.lists import lists
from opwright.testing.placement import STYLES
from opwright.testing.recipe import SCALAR, Recipe, base_recipe, image_formats
from opwright.testing.refusals import refusals
from opwright.testing.values import FLAVOURS

# Below, at and above every vector width, and the block sizes of the runtime's loops.
LENGTHS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 23, 24, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257)
LONG = (1023, 1024, 1025, 4104, 7175, 20_000)
# The cost of the other kinds may grow with the square of a length.
_LONGEST = {
    "elementwise": 20_000,
    "rowwise": 20_000,
    "reduction": 20_000,
    "image": 1025,
    "custom": 1025,
}
THREADED_BYTES = 300_000  # enough for the runtime to use several threads
_MOST_COMBINATIONS = 256


def _sizes(contract: Contract, dtype: str, longest: int) -> Iterator[Recipe]:
    for length in (*LENGTHS, *LONG):
        if length <= longest:
            yield Recipe(dtype, length, batch=(2,))
    yield Recipe(dtype, SCALAR, batch=(), others=1)
    yield Recipe(dtype, 5, batch=())
    yield Recipe(dtype, 0)
    yield Recipe(dtype, 8, batch=(0,))
    # Many short rows, and rows along each axis, take other paths through the drivers.
    for variant, length in itertools.product(range(3), (3, 20, 40)):
        yield Recipe(dtype, length, batch=(2, 37), others=9, variant=variant)
    elements = THREADED_BYTES // DTYPES[dtype].itemsize
    if contract.kind == "reduction":
        # Rows that lie across memory: around each count that is merged at once, and a wide strip.
        for length in (1, 7, 8, 9, 16, 63, 64, 65, 200, 1025):
            yield Recipe(dtype, min(length, longest), batch=(19,), variant=1)
        yield Recipe(dtype, min(70, longest), batch=(2100,), variant=1)
        yield Recipe(dtype, min(elements, 4 * longest), batch=())
    if contract.kind in ("elementwise", "rowwise", "reduction"):
        yield Recipe(dtype, 136, batch=(elements // 136,))
        yield Recipe(dtype, 1100, batch=(3, elements // 3300), style="transposed", variant=1)
    else:
        yield Recipe(
            dtype, min(longest, 301), batch=(3,), others=330 if contract.kind == "image" else 48
        )


def _placements(contract: Contract, dtype: str, on_cuda: bool) -> Iterator[Recipe]:
    styles = [*STYLES[1:], "expanded", "mixed", "mixed"]
    styles += ["broadcast"] * 3 * contract.broadcast + ["in_place"] * (
        contract.kind == "elementwise"
    )
    styles += [] if on_cuda else ["byte_offset"]
    shapes = [(5, (3,)), (32, (2, 3)), (70, (35,))]
    for k, (style, (length, batch)) in enumerate(itertools.product(styles, shapes)):
        if contract.kind == "image":
            batch = batch[:1] if batch[0] < 5 else (2,)
        yield Recipe(dtype, length, batch, others=5, style=style, variant=k)
    for variant in range(len(contract.inputs) + len(contract.results)):
        yield Recipe(dtype, 16, others=4, style="wide", variant=variant)
        yield Recipe(dtype, 3, others=4, style="wide_inner", variant=variant)


def _special_values(contract: Contract, dtype: str) -> Iterator[Recipe]:
    for flavour in FLAVOURS[1:] if DTYPES[dtype].floating else ("spread", "zeros"):
        for variant in range(len(contract.inputs) + 1):
            yield Recipe(dtype, 37, batch=(6,), others=6, flavour=flavour, variant=variant)
        yield Recipe(dtype, 6, batch=(19,), others=6, flavour=flavour, variant=len(contract.inputs))


def _longest(builder: CaseBuilder) -> int:
    return int(getattr(builder.oracle.module, "LONGEST", _LONGEST[builder.contract.kind]))


def recipes(builder: CaseBuilder, dtype: str, on_cuda: bool) -> Iterator[Recipe]:
    contract = builder.contract
    longest = _longest(builder)
    formats = image_formats(contract)
    general = [
        *_sizes(contract, dtype, longest),
        *_placements(contract, dtype, on_cuda),
        *_special_values(contract, dtype),
    ]
    for k, recipe in enumerate(general):
        layout, channels = formats[k % len(formats)]
        if recipe.batch == (0,):
            layout, channels = next((f for f in formats if "N" in f[0]), formats[0])
        # A case of sizes alone tests each dimension and signature in turn.
        turn = recipe.variant or (
            k if contract.kind in ("image", "custom") and recipe.style == "dense" else 0
        )
        yield replace(recipe, layout=layout, channels=channels, variant=turn)
    if contract.kind == "image":
        for (layout, channels), (length, style) in itertools.product(
            formats, [(21, "dense"), (67, "padded")]
        ):
            yield Recipe(dtype, length, (2,), 19, style, layout=layout, channels=channels)


def _combinations(builder: CaseBuilder, dtype: str) -> Iterator[Case]:
    """Every combination of choices and flags: compared if the contract allows it, else refused."""
    contract = builder.contract
    options = {
        p.name: p.choices or (False, True)
        for p in contract.params
        if p in contract.options or p.type == "bool"
    }
    formats = image_formats(contract)
    combinations = itertools.product(*options.values()) if options else []
    for k, combination in enumerate(itertools.islice(combinations, _MOST_COMBINATIONS)):
        layout, channels = formats[k % len(formats)]
        recipe = Recipe(dtype, 38, (2,), 13, layout=layout, channels=channels)
        yield builder.build(recipe, dict(zip(options, combination, strict=True)), f"+{k}")


def _numbers(builder: CaseBuilder, dtype: str) -> Iterator[Recipe]:
    """Each number at each of its values, unless `arguments` in reference.py chooses it."""
    contract, formats = builder.contract, image_formats(builder.contract)
    for param in scalars.numbers(contract):
        values = () if param.name in builder.chosen else scalars.every_value(contract, param, dtype)
        for k, value in enumerate(values):
            layout, channels = formats[k % len(formats)]
            recipe = Recipe(dtype, 21, (2,), 7, layout=layout, channels=channels, variant=k)
            yield replace(recipe, focus=f"{param.name}={value!r}")


def _benchmarked_widths(builder: CaseBuilder, dtype: str, longest: int) -> Iterator[Recipe]:
    """A few rows of each. The whole shapes are among the large cases."""
    contract = builder.contract
    found: dict[Recipe, None] = {}
    for case in contract.bench if contract.kind not in ("image", "custom") else ():
        call = sizes.Call(dtype, case.shapes, case.attributes)
        measured = sizes.measure(contract, call)
        for name in sorted(sizes.widths(contract, contract.signatures[0]) & measured.keys()):
            if measured[name] <= longest:
                found[Recipe(dtype, measured[name], (2,), focus=name)] = None
    yield from found


def cases(builder: CaseBuilder, dtype: str, on_cuda: bool) -> Iterator[Case]:
    """All cases of one declared dtype."""
    yield from (case for case in builder.samples if case.dtype == dtype)
    yield from map(builder.build, recipes(builder, dtype, on_cuda))
    yield from _combinations(builder, dtype)
    contract, longest = builder.contract, _longest(builder)
    more = [*_numbers(builder, dtype), *_benchmarked_widths(builder, dtype, longest)]
    yield from map(builder.build, more)
    # What the solver mends is a test of `requires`, or has an empty derived size.
    for variant, length in itertools.product(range(4), (1, 7)):
        recipe = replace(base_recipe(contract, dtype, length), variant=variant)
        yield from filter(None, [builder.unsolved(recipe)])
    if builder.contract.kind == "image":
        yield from lists(builder, dtype, image_formats(builder.contract), on_cuda)
    yield from refusals(builder, base_recipe(builder.contract, dtype), on_cuda)
