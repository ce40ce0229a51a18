"""A short description of a case, which is also its id."""

import itertools
from dataclasses import dataclass

from opwright.contract import Contract

SCALAR = -1  # as a length: tensors of no dimensions, where the contract allows them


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
    # A dimension to test, by a name from sizes.dimensions; or a number's value, as in "eps=0.25".
    focus: str = ""

    @property
    def id(self) -> str:
        parts = (
            "x".join(map(str, v)) if isinstance(v, tuple) else str(v) for v in vars(self).values()
        )
        return "/".join(parts).removesuffix("/")

    @staticmethod
    def from_id(text: str) -> "Recipe":
        """Raises ValueError if the id is not a recipe's."""
        dtype, length, batch, others, style, flavour, layout, channels, variant, *rest = text.split(
            "/"
        )
        if len(rest) > 1:
            raise ValueError(f"{text} is no recipe")
        sizes = tuple(int(size) for size in batch.split("x") if size)
        numbers = int(channels), int(variant)
        return Recipe(
            dtype, int(length), sizes, int(others), style, flavour, layout, *numbers, *rest
        )


def image_formats(contract: Contract) -> list[tuple[str, int]]:
    """Every declared layout with every declared channel count."""
    pairs = itertools.product(contract.layouts, contract.channels)
    return [(layout, count) for layout, count in pairs if layout != "HW" or count == 1] or [
        ("any", 0)
    ]


def base_recipe(contract: Contract, dtype: str, length: int = 12) -> Recipe:
    """An ordinary small call."""
    layout, channels = image_formats(contract)[0]
    return Recipe(dtype, length, others=6, layout=layout, channels=channels)
