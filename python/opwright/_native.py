"""Loads the runtime, then the binding that needs it."""

import ctypes

from opwright import _arrays
from opwright.registry import LIBRARIES

# The binding and the operators name this library without a path, and find it already loaded.
ctypes.CDLL(str(LIBRARIES / "libopwright.so"))

import opwright._core as core  # noqa: E402

core.use_arrays(_arrays)

__all__ = ["core"]
