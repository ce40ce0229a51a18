"""What is verified, and the terms of one case."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from opwright.verification import arrays
from opwright.verification.arrays import Array


@dataclass(frozen=True)
class Standard:
    """What the candidate is held to in every case of one example. A leaf is known by its number."""

    writes: tuple[int, ...] = ()  # the leaves that may change
    compared: tuple[int, ...] = ()  # those that the reference changes too
    typical: Mapping[str, float] = field(default_factory=dict)  # the size of each result
    seed: int | None = None  # if the reference is random
    tolerance: float | None = None


@dataclass(frozen=True)
class Trial:
    example: int
    changed: Mapping[int, Any]  # leaves that differ from the example's: an Array, or a number
    standard: Standard = Standard()
    again: bool = False  # whether more calls follow, on the same memory


@dataclass(frozen=True)
class Subject:
    candidate: Callable[..., Any]
    reference: Callable[..., Any]
    examples: Sequence[tuple[Any, ...]]

    def parameters(self, example: int) -> list[str]:
        """The arguments' names, from the first function that has them."""
        count = len(self.examples[example])
        for function in (self.reference, self.candidate):
            try:
                every = inspect.signature(getattr(function, "forward", function)).parameters
            except (TypeError, ValueError):
                continue
            names = [p.name for p in every.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
            if len(names) >= count:
                return names[:count]
        return [f"arg{k}" for k in range(count)]

    def names(self, example: int) -> list[str]:
        """Of the leaves."""
        return [
            f"{name}[{k}]" if isinstance(argument, list | tuple | Mapping) else name
            for name, argument in zip(self.parameters(example), self.examples[example], strict=True)
            for k in range(len(arrays.leaves_of(argument)))
        ]

    def leaves(self, trial: Trial) -> list[Any]:
        return [
            trial.changed[k] if k in trial.changed else Array.of(x) if arrays.is_array(x) else x
            for k, x in enumerate(arrays.leaves_of(self.examples[trial.example]))
        ]
