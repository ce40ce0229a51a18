"""Arguments and results, whether they are torch's or NumPy's. Only the former import torch."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opwright.contract.dtypes import DTYPES
from opwright.testing.placement import Placement
from opwright.verification.domain import Drawing

NUMPY = "numpy"


def leaves_of(tree: Any) -> list[Any]:
    items = list(tree.values()) if isinstance(tree, Mapping) else tree
    is_nested = isinstance(items, list | tuple)
    return [leaf for item in items for leaf in leaves_of(item)] if is_nested else [tree]


def rebuilt(tree: Any, leaves: Iterator[Any]) -> Any:
    """Like `tree`, with other leaves."""
    if isinstance(tree, Mapping):
        return {key: rebuilt(item, leaves) for key, item in tree.items()}
    if not isinstance(tree, list | tuple):
        return next(leaves)
    items = [rebuilt(item, leaves) for item in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)


def is_tensor(x: Any) -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(x, torch.Tensor) and x.layout == torch.strided)


def dtype_of(x: Any) -> str:
    return str(x.dtype).removeprefix("torch.")


def is_array(x: Any) -> bool:
    return (isinstance(x, np.ndarray) or is_tensor(x)) and dtype_of(x) in DTYPES


def home_of(x: Any) -> str:
    """NUMPY, or a device of torch's."""
    return str(x.device) if is_tensor(x) else NUMPY


def strides_in(x: Any) -> tuple[int, ...]:
    return tuple(x.stride()) if is_tensor(x) else tuple(s // x.itemsize for s in x.strides)


def values_of(x: Any) -> np.ndarray:
    """A copy, with floats as float64."""
    if is_tensor(x):
        x = x.detach().cpu().resolve_neg()
        x = (x.double() if x.is_floating_point() else x).numpy()
    with np.errstate(invalid="ignore"):
        return np.array(x, np.float64 if x.dtype.kind == "f" else x.dtype)


def reach(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, int]:
    """The lowest element's offset, and that after the highest."""
    ends = [stride * (size - 1) for size, stride in zip(shape, strides, strict=True)]
    return (
        (sum(min(e, 0) for e in ends), sum(max(e, 0) for e in ends) + 1) if all(shape) else (0, 0)
    )


def overlap(a: Any, b: Any) -> bool:
    def span(x: Any) -> range:
        start = x.data_ptr() if is_tensor(x) else x.ctypes.data
        low, high = reach(tuple(x.shape), strides_in(x))
        return range(start + low * x.itemsize, start + high * x.itemsize)

    first, second = span(a), span(b)
    return max(first.start, second.start) < min(first.stop, second.stop)


@dataclass(frozen=True, eq=False)
class Array:
    """An argument of one case."""

    dtype: str
    source: Any  # its elements, or a Drawing
    placement: Placement
    home: str = "cpu"
    requires_grad: bool = False

    @staticmethod
    def of(x: Any) -> "Array":
        needs = bool(getattr(x, "requires_grad", False))
        return Array(dtype_of(x), values_of(x), Placement(strides_in(x), 0), home_of(x), needs)

    @property
    def is_floating(self) -> bool:
        return DTYPES[self.dtype].floating

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape if isinstance(self.source, Drawing) else self.values.shape

    @cached_property
    def values(self) -> np.ndarray:
        if isinstance(self.source, Drawing):
            found = self.source.draw(self.dtype)
        else:
            found = np.asarray(self.source, np.float64 if self.is_floating else self.dtype)
        return self.repeating(found)

    def repeating(self, values: np.ndarray) -> np.ndarray:
        """With one entry along each dimension whose stride is 0."""
        firsts = tuple(slice(None if stride else 1) for stride in self.placement.strides)
        return np.broadcast_to(values[firsts], values.shape)

    def plain(self, values: np.ndarray, is_wide: bool = False) -> Any:
        """Contiguous, in ordinary memory."""
        dtype = "float64" if is_wide and self.is_floating else self.dtype
        if self.home == NUMPY:
            return np.array(values, dtype, order="C")
        import torch

        tensor = torch.from_numpy(np.array(values, order="C"))
        return tensor.to(self.home, getattr(torch, dtype)).requires_grad_(self.requires_grad)

    def __str__(self) -> str:
        flavour = getattr(self.source, "flavour", "normal")
        text = f"{self.dtype}{list(self.shape)} with strides {list(self.placement.strides)}"
        text += f", {self.placement.offset} bytes off alignment" * (self.placement.offset > 0)
        return text + f", {flavour} values" * (flavour != "normal")
