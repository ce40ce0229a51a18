"""Threads and the instruction set. Neither changes any result."""

from opwright._native import core as _core


def num_threads() -> int:
    """The number of threads that a call may use.

    By default OPWRIGHT_NUM_THREADS; else torch's count, if torch is imported; else the processors.
    """
    return _core.num_threads()


def set_num_threads(count: int) -> None:
    """Sets the number of threads, from 1 to 256. 0 restores the default."""
    _core.set_num_threads(count)


def available_isas() -> list[str]:
    """Those of "baseline", "avx2", "avx512" and "neon" that this processor has, narrowest first."""
    return _core.available_isas().split(", ")


def isa() -> str:
    """The instruction set in use: by default OPWRIGHT_ISA, or else the widest."""
    return _core.isa()


def set_isa(name: str) -> None:
    """Forces one of available_isas()."""
    _core.set_isa(name)
