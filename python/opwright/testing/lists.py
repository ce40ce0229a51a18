"""Lists of images. Each image has a size, a layout, strides and arguments of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case, Refusal
from opwright.testing.placement import STYLES
from opwright.testing.recipe import Recipe

# Each image's length, and the most that its other side has.
_SIZES = {
    "mixed": [(1, 1), (38, 14), (2, 2), (70, 9), (6, 40), (16, 16), (33, 5), (48, 30), (12, 6)],
    # The threads share the large one's rows, and take the others whole.
    "uneven": [(12, 6), (300, 330), (20, 12), (64, 90), (6, 6)],
    # More than CUDA describes in its smallest launch.
    "long": [(2 + 2 * (k % 5), 6) for k in range(40)],
}


def _joined(name: str, members: Sequence[Case], refusal: Refusal | None = None) -> Case:
    first, *rest = members
    return replace(first, id=f"{first.dtype}/list/{name}", rest=tuple(rest), refusal=refusal)


def _refusals(
    builder: CaseBuilder, first: Case, second: Case, other: Case | None
) -> Iterator[Case]:
    """The fault is in the last image, and the results before it must stay unwritten too."""
    image = builder.contract.inputs[0].name
    unknown = replace(second, arguments={**second.arguments, "layout": "unknown"})
    yield _joined("refuse-layout", [first, unknown], Refusal(ValueError, ("layout",)))
    yield _joined(
        "refuse-same-out",
        [first, second, first],
        Refusal(ValueError, tuple(result.name for result in builder.contract.results)),
    )
    if other:
        yield _joined("refuse-dtype", [first, other], Refusal(TypeError, (image,)))


def lists(
    builder: CaseBuilder, dtype: str, formats: Sequence[tuple[str, int]], on_cuda: bool
) -> Iterator[Case]:
    contract, styles = builder.contract, [*STYLES, *["byte_offset"] * (not on_cuda)]

    def images(sizes: Sequence[tuple[int, int]], dtype: str) -> list[Case]:
        cases = []
        for k, (length, others) in enumerate(sizes):
            layout, channels = formats[(5 * k + len(sizes)) % len(formats)]
            style = styles[k % len(styles)]
            recipe = Recipe(dtype, length, (1 + k % 2,), others, style, "normal", layout, channels)
            cases.append(builder.build(recipe, suffix=f"+list{k}"))
        return [case for case in cases if not case.refusal]

    longest = getattr(builder.oracle.module, "LONGEST", 300)
    for name, sizes in _SIZES.items():
        members = images([(min(length, longest), others) for length, others in sizes], dtype)
        if len(members) < 2:
            continue
        yield _joined(name, members)
        if name == "mixed":
            declared = contract.cuda_dtypes if on_cuda else contract.dtypes
            others = (case for d in declared if d != dtype for case in images(sizes, d))
            yield from _refusals(builder, members[0], members[1], next(others, None))
