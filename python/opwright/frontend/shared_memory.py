"""Which of a call's tensors have memory in common."""

import functools
import operator
from collections.abc import Collection, Iterator, Sequence
from types import SimpleNamespace

import numpy as np
from torch import Tensor

# Views that NumPy cannot tell apart in this many steps count as overlapping.
_MOST_WORK = 100_000

_View = tuple[tuple[int, ...], tuple[int, ...], int]  # shape, strides and element size


def extent(x: Tensor) -> int:
    """The bytes from the start of the first element to the end of the last."""
    if x.is_contiguous():
        return x.nbytes
    last = sum(map(operator.mul, x.shape, x.stride())) - sum(x.stride())
    return (last + 1) * x.element_size()


def _array(address: int, view: _View) -> np.ndarray:
    """Only its addresses are looked at. Nothing is read."""
    shape, strides, size = view
    interface = {
        "version": 3,
        "data": (address, True),
        "shape": shape,
        "strides": tuple(stride * size for stride in strides),
        "typestr": f"V{size}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


@functools.lru_cache(4096)
def _meet(first: _View, second: _View, distance: int) -> bool:
    arrays = _array(1, first), _array(1 + distance, second)
    try:
        return np.shares_memory(*arrays, _MOST_WORK)  # type: ignore[arg-type]
    except RuntimeError:  # numpy.exceptions.TooHardError
        return True


def _view(x: Tensor) -> _View:
    return x.shape, x.stride(), x.element_size()


def overlaps(
    tensors: Sequence[Tensor], extents: Sequence[int], written: Collection[int]
) -> Iterator[tuple[int, int]]:
    """The positions of each written tensor, and of another that shares a byte with it.

    Interleaved views, such as the two halves of each row, share none.
    """
    starts = list(map(Tensor.data_ptr, tensors))
    reach, earlier = 0, list[int]()
    for k in sorted(range(len(starts)), key=starts.__getitem__):
        start = starts[k]
        if start >= reach:
            reach, earlier = start + extents[k], [k]
            continue
        earlier = [j for j in earlier if starts[j] + extents[j] > start]
        for j in earlier:
            if (
                (j in written or k in written)
                and tensors[j].device == tensors[k].device
                and _meet(_view(tensors[j]), _view(tensors[k]), start - starts[j])
            ):
                yield (j, k) if j in written else (k, j)
        reach = max(reach, start + extents[k])
        earlier.append(k)
