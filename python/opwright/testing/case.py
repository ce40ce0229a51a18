"""One call of an operator, in full."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.testing.placement import Placement
from opwright.testing.sizes import Call


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: tuple[int, ...]
    placement: Placement
    values: np.ndarray | None = None  # None: poison
    claimed_device: int = 0  # a DLDeviceType to pretend; 0 for the real one

    def __str__(self) -> str:
        text = f"{self.dtype}{list(self.shape)} with strides {list(self.placement.strides)}"
        small = self.values is not None and self.values.size <= 16
        return text + (f" = {self.values.tolist()}" if small and self.values is not None else "")


@dataclass(frozen=True)
class Refusal:
    """The error that a case must get."""

    kind: type[Exception]
    names: tuple[str, ...]  # the message must have one of these


@dataclass(frozen=True, eq=False)
class Case:
    id: str
    dtype: str
    arguments: Mapping[str, Any]  # all of them, in the schema's order
    outputs: tuple[Tensor, ...]  # an output that is also an argument is that very object
    refusal: Refusal | None = None
    expected: tuple[Any, ...] | None = None  # a sample's own answers, checked beside the oracle's
    rest: tuple["Case", ...] = ()  # the further images, if this is the first of a list

    @property
    def members(self) -> tuple["Case", ...]:
        return (self, *self.rest)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in self.arguments.items() if isinstance(value, Tensor)}

    @cached_property
    def size(self) -> int:
        tensors = (t for case in self.members for t in (*case.tensors.values(), *case.outputs))
        return sum(math.prod(tensor.shape) for tensor in tensors)

    @property
    def call(self) -> Call:
        shapes = {name: tensor.shape for name, tensor in self.tensors.items()}
        attributes = {name: v for name, v in self.arguments.items() if name not in shapes}
        return Call(self.dtype, shapes, attributes)

    def plain_arguments(self) -> dict[str, Any]:
        return {
            name: v.values if isinstance(v, Tensor) else v for name, v in self.arguments.items()
        }

    def describe(self, contract: Contract) -> list[str]:
        outputs = zip((result.name for result in contract.outputs), self.outputs, strict=True)
        lines = [f"{name}: {value}" for name, value in (*self.arguments.items(), *outputs)]
        return lines + [f"then in the list: {case.id}" for case in self.rest[:8]]


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)
