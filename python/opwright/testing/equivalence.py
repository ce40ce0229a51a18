"""Results that a reference counts as equal, though their order or their labels differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from opwright.contract import Contract


def _relabelled(labels: np.ndarray, fixed: Sequence[int]) -> np.ndarray:
    """Numbered as they first appear, from above those that keep their meaning."""
    values, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    is_fixed = np.isin(values, fixed)
    ranks = np.argsort(np.argsort(np.where(is_fixed, labels.size, first)))
    numbers = np.where(is_fixed, values, ranks + max(fixed, default=-1) + 1)
    return numbers.astype(labels.dtype)[inverse].reshape(labels.shape)


def _take(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """`order` has the leading dimensions of `values`, and sorts the last of those."""
    spread = order.reshape(order.shape + (1,) * (values.ndim - order.ndim))
    return np.take_along_axis(values, spread, order.ndim - 1)


@dataclass(frozen=True)
class Equivalence:
    """ANY_ORDER and ANY_LABELS of a reference.py."""

    names: tuple[str, ...]  # of the results
    dimension: int | str | None
    labels: Mapping[str, Sequence[int]]

    @staticmethod
    def of(contract: Contract, module: ModuleType | None) -> "Equivalence":
        names = tuple(result.name for result in contract.results)
        dimension, given = getattr(module, "ANY_ORDER", None), getattr(module, "ANY_LABELS", {})
        integers = [param.name for param in contract.params if param.type == "int"]
        if type(dimension) is not int and dimension not in (None, *integers):
            raise ValueError(
                f"ANY_ORDER is {dimension!r}; give a dimension, or an int argument's name"
            )
        labels = (
            {"out" if k == "return" else k: v for k, v in given.items()}
            if isinstance(given, dict)
            else None
        )
        if labels is None or not set(labels) <= set(names):
            raise ValueError(
                f"ANY_LABELS is {given!r}; give results with the labels that are fixed: "
                f'{{"{names[0]}": [0]}}'
            )
        return Equivalence(names, dimension, labels)

    def __bool__(self) -> bool:
        return self.dimension is not None or bool(self.labels)

    def _order(
        self, arguments: Mapping[str, Any], results: Sequence[np.ndarray]
    ) -> np.ndarray | None:
        """Integers decide before floats, which may differ by a rounding."""
        if self.dimension is None or not results[0].ndim or not results[0].size:
            return None
        axis = arguments[self.dimension] if isinstance(self.dimension, str) else self.dimension
        leading = results[0].shape[: axis % results[0].ndim + 1]
        pairs = zip(self.names, results, strict=True)
        deciding = [
            x for name, x in pairs if x.shape[: len(leading)] == leading and name not in self.labels
        ]
        deciding.sort(key=lambda x: x.dtype.kind == "f")
        keys = [key for x in deciding for key in np.moveaxis(x.reshape(*leading, -1), -1, 0)]
        return np.lexsort(keys[::-1]) if keys else None

    def canonical(
        self, arguments: Mapping[str, Any], results: Sequence[Any], *alongside: Any
    ) -> list[Any]:
        """The one form of all equal results. `alongside`, one for each, follow in that order."""
        every = [*results, *alongside]
        if not self or len(results) != len(self.names):
            return every
        if (order := self._order(arguments, results)) is not None:
            spread = [
                np.broadcast_to(x, results[k % len(results)].shape) for k, x in enumerate(every)
            ]
            every = [_take(x, order) if x.shape[: order.ndim] == order.shape else x for x in spread]
        for name, fixed in self.labels.items():
            every[self.names.index(name)] = _relabelled(every[self.names.index(name)], fixed)
        return every
