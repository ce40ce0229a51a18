"""verify's options, checked."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from opwright.contract.dtypes import DTYPES
from opwright.contract.errors import choose_from
from opwright.testing.numerics import FLOAT_FORMATS
from opwright.verification import arrays
from opwright.verification.cases import FAMILIES
from opwright.verification.subject import Subject

Range = tuple[float, float]
SKIPS = (*FAMILIES, "repeatable")


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


@dataclass(frozen=True)
class Options:
    dtypes: Collection[str]
    shapes: Callable[..., bool] | None
    values: Range | Mapping[int | str, Range] | None
    skip: Collection[str]
    tolerance: float | None
    writes: Collection[int | str]
    seconds: float
    timeout: float | None

    def __post_init__(self) -> None:
        for option, allowed in (("dtypes", FLOAT_FORMATS), ("skip", SKIPS)):
            for name in set(getattr(self, option)) - set(allowed):
                raise ValueError(f"{option} has {name!r}; {choose_from(str(name), allowed)}")
        if self.tolerance is not None and not 0 <= self.tolerance < 0.5:
            raise ValueError(
                f"tolerance is {self.tolerance}; supported: a share from 0 to below 0.5"
            )
        if not self.seconds > 0 or not (self.timeout is None or 0 < self.timeout < 1e6):
            raise ValueError("seconds and timeout must be above 0, and timeout below 1,000,000")
        if self.shapes is not None and not callable(self.shapes):
            raise ValueError(
                "shapes must be a function of the arrays' shapes: lambda x: x[-1] <= 64"
            )
        given = self.values.values() if isinstance(self.values, Mapping) else [self.values]
        for pair in given if self.values is not None else ():
            if len(listed(pair)) != 2 or not pair[0] <= pair[1]:  # type: ignore[index]
                raise ValueError(f"values has {pair!r}; supported: (lowest, highest)")

    def written(self, subject: Subject, example: int) -> tuple[int, ...]:
        return tuple(k for name in self.writes for k in _leaves(subject, example, name, "writes"))

    def ranges(self, subject: Subject, example: int) -> dict[int, Range]:
        """By leaf. One range alone is for all that are floating."""
        if isinstance(self.values, Mapping):
            pairs = self.values.items()
            return {
                k: own for name, own in pairs for k in _leaves(subject, example, name, "values")
            }
        leaves = enumerate(arrays.leaves_of(subject.examples[example]))
        floats = (
            k for k, x in leaves if arrays.is_array(x) and DTYPES[arrays.dtype_of(x)].floating
        )
        return dict.fromkeys(floats, self.values) if self.values else {}


def _leaves(subject: Subject, example: int, name: int | str, option: str) -> list[int]:
    """The arrays of an argument, which is given by its position or its name."""
    arguments, names = subject.examples[example], subject.parameters(example)
    position = names.index(name) if name in names else name
    if isinstance(position, int) and 0 <= position < len(arguments):
        own = enumerate(
            arrays.leaves_of(arguments[position]), len(arrays.leaves_of(arguments[:position]))
        )
        if found := [k for k, x in own if arrays.is_array(x)]:
            return found
    raise ValueError(
        f"{option} has {name!r}; supported: the position or name of an array in {names}"
    )
