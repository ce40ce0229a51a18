"""A program, compiled and loaded."""

import ctypes
import functools
import os
import struct
from collections.abc import Sequence

from opwright._native import core
from opwright.compiler import cache
from opwright.compiler.emit.program import Program
from opwright.compiler.toolchain import Unit
from opwright.registry import find

# Characters of C. A unit costs about as much to start as this much code does to compile.
_SMALLEST_UNIT = 2500
_MOST_UNITS = 16

_Facts = tuple[str, tuple[str, ...], int, int]  # key, operators, prepared bytes and count of steps


class OutOfRangeError(IndexError, RuntimeError):
    """An index is out of range. Eager torch raises one of these two, by the operator."""


# By status. The backend adds torch's own class for LINALG_ERROR.
ERRORS: dict[int, type[Exception]] = {
    1: TypeError,
    2: ValueError,
    3: MemoryError,
    5: OutOfRangeError,
}
LINALG_ERROR = 7


def _units(program: Program) -> list[Unit]:
    lengths = {name: len(kernel.body) for name, kernel in program.kernels.items()}
    if len(program.fusions) < 16 and sum(lengths.values()) < 2 * _SMALLEST_UNIT:
        return [Unit(program.source)]
    cores = len(os.sched_getaffinity(0))
    count = min(cores, _MOST_UNITS, 1 + sum(lengths.values()) // _SMALLEST_UNIT)
    shares: list[list[str]] = [[] for _ in range(count)]
    for name in sorted(lengths, key=lambda name: -lengths[name]):
        min(shares, key=lambda share: sum(lengths[n] for n in share)).append(name)
    # Optimising one long function of calls gains nothing, and takes more than linear time.
    glue = Unit(program.unit([], True), optimised=False)
    return [*(Unit(program.unit(share, False)) for share in shares if share), glue]


def _operator(key: str) -> int:
    entry = find(key)
    library = ctypes.CDLL(str(entry.folder / "cpu.so"))
    return ctypes.addressof(ctypes.c_char.in_dll(library, f"ow_op_{entry.name}"))


def words(values: Sequence[int]) -> bytes:
    """An array of int64_t, or of pointers."""
    return struct.pack(f"{len(values)}q", *values)


class Entry:
    """One of the program's entry points: "run" or "prepare"."""

    def __init__(self, library: "Library", label: str) -> None:
        self._operators, self._handle = library.operators, library.handle
        address = ctypes.addressof(ctypes.c_char.in_dll(self._handle, f"graph_{label}"))
        self._call = functools.partial(core.run_program, address)
        self.workspace = self._handle[f"graph_{label}_workspace"]
        self.workspace.restype = ctypes.c_int64

    def __call__(self, tensors: bytes, sizes: bytes, workspace: int, prepared: int = 0) -> None:
        if status := self._call(tensors, sizes, workspace, prepared, self._operators):
            message = self._handle["ow_last_error"]
            message.restype = ctypes.c_char_p
            raise ERRORS.get(status, RuntimeError)(message().decode(errors="replace"))


class EvictedError(LookupError):
    """A pickled library is no longer in the cache."""


class Library:
    """Its pickle only names the cache's entry."""

    def __init__(self, program: Program) -> None:
        units = _units(program)
        facts = cache.key_of(units), program.operators, program.prepared_bytes, len(program.fusions)
        self._open(cache.load(units), facts)

    def __getstate__(self) -> _Facts:
        return self._facts

    def __setstate__(self, facts: _Facts) -> None:
        if not (handle := cache.find(facts[0])):
            raise EvictedError(facts[0])
        self._open(handle, facts)

    def _open(self, handle: ctypes.CDLL, facts: _Facts) -> None:
        _, operators, prepared_bytes, self._steps = self._facts = facts
        self.handle, self.operators = handle, words([_operator(name) for name in operators])
        self.run = Entry(self, "run")
        self.prepare = Entry(self, "prepare") if prepared_bytes else None

    def take_seconds(self) -> list[float]:
        """Each step's time since this was last called. The program must be a profiled one."""
        seconds = (ctypes.c_double * self._steps).in_dll(self.handle, "graph_seconds")
        taken, seconds[:] = list(seconds), [0.0] * self._steps
        return taken
