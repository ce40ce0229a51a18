"""Whether a peer computes what an operator does. It may round differently, and no more."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opwright.contract import Contract
from opwright.contract.resolve import image_layout, layout_at_rank, result_layout
from opwright.contract.schema import Param
from opwright.testing.equivalence import Equivalence
from opwright.testing.oracle import from_nhwc, to_nhwc

# What careless arithmetic in each dtype may lose, as a share of the largest result.
ROUNDING = {"float64": 2.0**-28, "float32": 2.0**-15, "float16": 2.0**-7, "bfloat16": 2.0**-4}
# Image libraries have weights of 8 bits, and positions in float32.
IMAGE_ROUNDING = 2.0**-6
# The peers that are image libraries, and how a contract may name each.
LIBRARIES = {"opencv": r"opencv|\bcv2\b", "pillow": r"pillow|\bPIL\b"}

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Difference:
    """The element where a peer is furthest off."""

    at: Shape
    got: float
    wanted: float
    count: int  # of the elements that differ
    size: int


def cites_any(contract: Contract, peers: Iterable[str]) -> bool:
    """Whether one of them is an image library that the contract follows."""
    patterns = (LIBRARIES[peer] for peer in peers if peer in LIBRARIES)
    return any(re.search(pattern, contract.reference, re.I) for pattern in patterns)


def as_numbers(value: Any) -> np.ndarray:
    """Of a tensor, an array, a Pillow image or a number. Floats become float64."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"it is {type(value).__name__}, and no array of real numbers")
    return array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array


def flattened(value: Any) -> Iterator[np.ndarray]:
    """The arrays in nested lists and tuples, each with one dimension."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from flattened(item)
    else:
        yield as_numbers(value).ravel()


def by_result(contract: Contract, given: Any, shapes: Sequence[Shape]) -> dict[str, Any]:
    """What a peer returned for each result. It may leave out those that are empty."""
    names = [result.name for result in contract.results]
    is_several = (contract.kind != "image" or len(names) > 1) and isinstance(given, list | tuple)
    values = list(given) if is_several else [given]
    if len(values) < len(names):
        names = [name for name, shape in zip(names, shapes, strict=True) if math.prod(shape)]
    return {name: value for name, value in zip(names, values, strict=False) if value is not None}


def in_canonical_form(
    equivalence: Equivalence,
    arguments: Mapping[str, Any],
    given: Mapping[str, Any],
    shapes: Sequence[Shape],
) -> dict[str, Any]:
    """What `by_result` gave, as the reference would compare it."""
    if not equivalence or len(given) != len(shapes):
        return dict(given)
    flat = [np.concatenate(list(flattened(value))) for value in given.values()]
    if [x.size for x in flat] != list(map(math.prod, shapes)):
        return dict(given)
    results = equivalence.canonical(arguments, list(map(np.reshape, flat, shapes)))
    return dict(zip(given, results, strict=True))


def _image_readings(pixels: np.ndarray, shape: Shape, layout: str) -> Iterator[np.ndarray]:
    """Peers return images or planes, one by one or joined."""
    count, height, width, channels = to_nhwc(np.broadcast_to(0, shape), layout).shape
    planes = pixels.reshape(count, channels, height, width)
    yield from_nhwc(pixels.reshape(count, height, width, channels), layout)
    yield from_nhwc(planes.transpose(0, 2, 3, 1), layout)


def readings(
    contract: Contract, arguments: Mapping[str, Any], result: Param, value: Any, shape: Shape
) -> list[np.ndarray]:
    """The arrays of `shape` that a peer may mean by `value`; none if it has another size."""
    if contract.kind == "image":
        pixels = np.concatenate(list(flattened(value)))
        if pixels.size != math.prod(shape):
            return []
        if not contract.is_image(result):
            return [pixels.reshape(shape)]
        rank = arguments[contract.inputs[0].name].ndim
        layout = image_layout(contract, rank, arguments["layout"]) or ""
        own = layout_at_rank(result_layout(contract, layout, arguments), len(shape))
        return list(_image_readings(pixels, shape, own))
    array = as_numbers(value)
    if [size for size in array.shape if size != 1] == [size for size in shape if size != 1]:
        return [array.reshape(shape)]
    try:
        return [] if contract.is_counted(result) else [np.broadcast_to(array, shape)]
    except ValueError:
        return []


def largest(values: np.ndarray) -> float:
    """The size of the largest finite value."""
    sizes = np.abs(values, dtype=np.float64)
    return float(np.max(sizes, where=np.isfinite(sizes), initial=0))


def errors(got: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Zero where they are equal or both NaN, and infinite where only one is finite."""
    with np.errstate(all="ignore"):
        distances = np.nan_to_num(
            np.abs(got.astype(np.float64) - wanted), nan=np.inf, posinf=np.inf
        )
    if got.dtype.kind != "f" and wanted.dtype.kind != "f":
        distances = np.maximum(distances, 1)  # float64 cannot tell large neighbours apart
    return np.where((got == wanted) | (np.isnan(got) & np.isnan(wanted)), 0, distances)


def difference(got: np.ndarray, wanted: np.ndarray, wrong: np.ndarray) -> Difference:
    worst = np.argmax(np.where(wrong, errors(got, wanted), -1))
    at = tuple(map(int, np.unravel_index(worst, wrong.shape)))
    return Difference(at, got[at].item(), wanted[at].item(), int(wrong.sum()), wrong.size)
