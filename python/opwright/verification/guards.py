"""Memory that shows a stray access: it is poisoned, and on the CPU lies between unmapped pages."""

import contextlib
import ctypes
import mmap
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np

from opwright.contract.dtypes import DTYPES
from opwright.testing.numerics import to_stored
from opwright.testing.placement import AT_END, Placement
from opwright.verification import arrays
from opwright.verification.arrays import NUMPY

# Each byte around an input, which makes a NaN; of a new tensor; and around a new tensor.
AROUND_INPUT, UNWRITTEN, AROUND_NEW = 0xFF, 0x7F, 0xA5
_PAGE, _ALIGNMENT = mmap.PAGESIZE, 64
_MOST_BLOCKS = 64  # of one call
_LIBC = ctypes.CDLL(None)


def _between_unmapped_pages(size: int) -> np.ndarray:
    whole = np.frombuffer(mmap.mmap(-1, size + 2 * _PAGE, mmap.MAP_PRIVATE), np.uint8)
    for start in (0, _PAGE + size):
        _LIBC.mprotect(ctypes.c_void_p(whole.ctypes.data + start), ctypes.c_size_t(_PAGE), 0)
    return whole[_PAGE:-_PAGE]


class Block:
    """One array's memory."""

    def __init__(
        self, dtype: str, shape: tuple[int, ...], placement: Placement, home: str, poison: int
    ) -> None:
        self._dtype, self._shape, self._home, self._poison = dtype, shape, home, poison
        self._strides, self._size = placement.strides, DTYPES[dtype].itemsize
        low, high = arrays.reach(shape, self._strides)
        span = (high - low) * self._size
        room = (span // _PAGE + 2) * _PAGE
        self._is_host = home in (NUMPY, "cpu")
        self._start = max(placement.offset, 0) + _PAGE * (not self._is_host)
        if placement.offset == AT_END and self._is_host:
            self._start = room - span
            self._start -= self._start % _ALIGNMENT * (poison == AROUND_NEW)  # as an allocator's is
        self._first, self._end = self._start - low * self._size, self._start + span
        if self._is_host:
            self._bytes: Any = _between_unmapped_pages(room)
            self._bytes[:] = poison
        else:
            torch = sys.modules["torch"]
            self._bytes = torch.full((room + _PAGE,), poison, dtype=torch.uint8, device=home)

    def _elements(self, memory: np.ndarray, dtype: Any) -> np.ndarray:
        strides = tuple(stride * self._size for stride in self._strides)
        return np.ndarray(self._shape, dtype, memory, self._first, strides)

    def contents(self) -> np.ndarray:
        return self._bytes.copy() if self._is_host else self._bytes.cpu().numpy()

    def write(self, values: np.ndarray) -> None:
        stored = to_stored(values, self._dtype)
        memory = self._bytes if self._is_host else self.contents()
        self._elements(memory, stored.dtype)[...] = stored
        if not self._is_host:
            self._bytes.copy_(sys.modules["torch"].from_numpy(memory))

    def fill(self, byte: int) -> None:
        self._bytes[self._start : self._end] = byte

    def view(self) -> Any:
        if self._home == NUMPY:
            return self._elements(self._bytes, self._dtype)
        torch = sys.modules["torch"]
        own = torch.from_numpy(self._bytes[self._start :]) if self._is_host else self._bytes
        offset = 0 if self._is_host else self._start // self._size
        tensor = torch.tensor([], dtype=getattr(torch, self._dtype), device=self._home)
        return tensor.set_(own.untyped_storage(), offset, self._shape, self._strides)

    def is_overrun(self) -> bool:
        """Whether a byte changed that is no element's."""
        memory = self.contents()
        self._elements(memory, f"u{self._size}")[...] = int(f"{self._poison:x}" * self._size, 16)
        return bool((memory != self._poison).any())


def is_unwritten(x: Any) -> np.ndarray:
    """Which elements are still as they were allocated."""
    if arrays.is_tensor(x):
        stored = x.detach().cpu().contiguous().reshape(-1).view(sys.modules["torch"].uint8).numpy()
    else:
        stored = np.ascontiguousarray(x).reshape(-1).view(np.uint8)
    return np.asarray((stored.reshape(*x.shape, -1) == UNWRITTEN).all(-1))


@contextlib.contextmanager
def guarded_allocations() -> Iterator[list[Block]]:
    """Within this, what `empty` and `zeros` give to Python is a Block."""
    blocks: list[Block] = []
    torch = sys.modules.get("torch")

    def guarding(allocate: Callable[..., Any], byte: int) -> Callable[..., Any]:
        def guarded(*args: Any, **kwargs: Any) -> Any:
            x = allocate(*args, **kwargs)
            if torch and torch.compiler.is_compiling():
                return x
            is_plain = type(x) in (np.ndarray, torch and torch.Tensor) and arrays.is_array(x)
            if not is_plain or not all(x.shape) or len(blocks) >= _MOST_BLOCKS:
                return x
            home = arrays.home_of(x)
            is_special = kwargs.keys() & {"out", "pin_memory", "requires_grad"}
            if is_special or not home.startswith((NUMPY, "cpu", "cuda")):
                return x
            placement = Placement(arrays.strides_in(x))
            blocks.append(Block(arrays.dtype_of(x), tuple(x.shape), placement, home, AROUND_NEW))
            blocks[-1].fill(byte)
            return blocks[-1].view()

        return guarded

    places: list[tuple[Any, str]] = [(np, "{}"), (np, "{}_like")]
    places += [(torch, "{}"), (torch, "{}_like"), (torch.Tensor, "new_{}")] if torch else []
    with contextlib.ExitStack() as stack:
        for owner, pattern in places:
            for kind, byte in (("empty", UNWRITTEN), ("zeros", 0)):
                name = pattern.format(kind)
                own = guarding(getattr(owner, name), byte)
                stack.enter_context(mock.patch.object(owner, name, own))
        yield blocks
