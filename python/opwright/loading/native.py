"""An export's C functions, with the memory and the threads that they borrow."""

import ctypes
import mmap
import os
import threading
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opwright import runtime
from opwright.loading import build
from opwright.loading.folder import Folder

_TOO_LITTLE_MEMORY = 2  # a status


class _Pool(ctypes.Structure):
    _fields_ = (("threads", c_int), ("run", c_void_p), ("self", c_void_p))


def reserve(size: int) -> NDArray[np.uint8]:
    """Zeros, whose pages take no memory until they are used."""
    try:
        return np.frombuffer(mmap.mmap(-1, size or 1, mmap.MAP_PRIVATE), np.uint8)[:size]
    except OSError as error:
        raise MemoryError(f"could not allocate {size} bytes: {error.strerror}") from None


def pointer(array: NDArray[Any]) -> c_void_p:
    return c_void_p(array.ctypes.data)


def _span(array: NDArray[np.uint8]) -> tuple[c_void_p, c_size_t]:
    return pointer(array), c_size_t(array.size)


class Native:
    """Hold `lock` around a call: there is one workspace and one state."""

    def __init__(self, folder: Folder) -> None:
        self.lock = threading.RLock()
        self._name, self._library = folder.name, build.library(folder)
        self._function("error").restype = c_char_p
        self._pool = _Pool(0, ctypes.cast(self._library.ow_lend_threads, c_void_p))
        self._workspace, self._workspace_bytes = reserve(0), folder.numbers("WORKSPACE_BYTES")
        self._loan: tuple[Any, ...] = ()

        # Folders of release 0.1.0 can only copy their weights.
        mapped = folder.numbers("MAPPED_MODEL_BYTES")
        self._memory = reserve(*(mapped or folder.numbers("MODEL_BYTES")))
        self.model = pointer(self._memory)
        path = folder.path / f"{folder.name}.weights"
        with path.open("rb") as file:
            is_empty = not os.fstat(file.fileno()).st_size
            contents = None if is_empty else mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        weights = np.frombuffer(contents or b"", np.uint8)
        try:
            self.run("map" if mapped else "load", *_span(self._memory), *_span(weights))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        if contents and mapped:
            self._weights = weights
            if mapped[0] > mmap.PAGESIZE:
                contents.madvise(mmap.MADV_DONTNEED)  # what was packed is not read again

        class Described(ctypes.Structure):
            _fields_ = (
                ("name", c_char_p),
                ("dtype", c_char_p),
                ("ndim", c_int),
                ("shape", c_int64 * folder.most_axes),
                ("bytes", c_size_t),
            )

        self._described = Described

    def _function(self, name: str) -> Any:
        return getattr(self._library, f"{self._name}_{name}")

    def call(self, name: str, *arguments: Any) -> None:
        if status := self._function(name)(*arguments):
            kind = MemoryError if status == _TOO_LITTLE_MEMORY else ValueError
            raise kind(self._function("error")().decode(errors="replace"))

    def run(self, name: str, *arguments: Any) -> None:
        """Calls a function that ends with a workspace and a pool."""
        if (threads := runtime.num_threads()) != self._pool.threads:
            fixed, each = self._workspace_bytes
            workspace = reserve(fixed + each * threads)
            self._loan, self._workspace = (*_span(workspace), ctypes.byref(self._pool)), workspace
            self._pool.threads = threads
        self.call(name, *arguments, *self._loan)

    def shapes(self, sizes: Sequence[Any], count: int) -> list[tuple[int, ...]]:
        """Of the `count` inputs and outputs. `sizes` has that argument, if the model takes it."""
        tensors = (self._described * count)()
        self.call("describe", *sizes, tensors)
        return [tuple(tensor.shape[: tensor.ndim]) for tensor in tensors]
