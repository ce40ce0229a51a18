"""Calls what export_c wrote, on NumPy arrays."""

import ast
import collections
import operator
from ctypes import c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opwright.loading.folder import Folder, Tensor
from opwright.loading.native import Native, pointer, reserve

_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


def _value(formula: ast.expr, sizes: dict[str, int]) -> int:
    """Raises LookupError unless it is a polynomial in `sizes`."""
    match formula:
        case ast.Constant(int(number)):
            return number
        case ast.Name(name):
            return sizes[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, sizes)
        case ast.BinOp(left, sign, right):
            return _ARITHMETIC[type(sign)](_value(left, sizes), _value(right, sizes))
    raise LookupError


def _axis_of(dimension: str, inputs: list[Tensor]) -> tuple[int, int, int, int] | None:
    """The input and axis whose size is `offset + slope * dimension`, and those two."""
    for k, tensor in enumerate(inputs):
        for axis, text in enumerate(tensor.shape):
            try:
                # A dimension may be named as one of Python's keywords.
                formula = ast.parse(text.replace(dimension, "_"), mode="eval").body
                offset, next_size = (_value(formula, {"_": n}) for n in (0, 1))
            except (LookupError, SyntaxError):
                continue
            if next_size != offset:
                return k, axis, offset, next_size - offset
    return None


def _stored(dtype: str) -> str:
    return "uint16" if dtype == "bfloat16" else dtype


def _widened(x: NDArray[Any], dtype: str) -> NDArray[Any]:
    """NumPy has no bfloat16, so float32 stands for it."""
    if dtype != "bfloat16":
        return x
    return (x.astype(np.uint32).reshape(-1) << 16).view(np.float32).reshape(x.shape)


def _to_bfloat16(x: NDArray[Any]) -> NDArray[np.uint16]:
    """To the nearest, and a tie to even."""
    bits = x.astype(np.float32).reshape(-1).view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(x), 0x7FC0, rounded.reshape(x.shape)).astype(np.uint16)


def _array(given: Any, tensor: Tensor) -> NDArray[Any]:
    """It shares the memory of an array. Only Python's own numbers are converted."""
    wanted = np.dtype("float32" if tensor.dtype == "bfloat16" else tensor.dtype)
    if not hasattr(given, "dtype") and not tensor.is_changed:
        found = np.asarray(given)
        is_whole = found.dtype.kind in "iu" and wanted.kind in "iu"
        if is_whole or not found.size or np.can_cast(found.dtype, wanted, "same_kind"):
            return np.asarray(given, wanted)
    if not hasattr(given, "__array__"):
        raise TypeError(f"{tensor.name} is {given!r:.60}; supported: an array of {wanted}")
    array = np.asarray(given)
    if array.dtype != wanted and array.dtype.name != tensor.dtype:
        raise TypeError(f"{tensor.name} is {array.dtype}; supported: {wanted}")
    if tensor.is_changed and not array.flags.writeable:
        raise ValueError(f"{tensor.name} is read-only, and the model changes it in place")
    return array


class Model:
    """Call it with its inputs, in order or by name. Calls from several threads take turns.

    It returns an array, or a named tuple if there are several outputs. A dynamic size that no
    input's shape gives is a keyword argument too.
    """

    def __init__(self, folder: Folder) -> None:
        self.inputs, self.outputs = folder.tensors("inputs"), folder.tensors("outputs")
        self._axes = {name: _axis_of(name, self.inputs) for name in folder.dimensions}
        names = [tensor.name for tensor in self.outputs]
        self._results: Any = collections.namedtuple("Outputs", names, rename=True)  # type: ignore[misc]
        self._native = Native(folder)
        self._state = [reserve(size) for size in folder.numbers("STATE_BYTES")]
        #: The buffers that the model changes, by name. These are views; bfloat16 is as its bits.
        self.state: dict[str, NDArray[Any]] = {
            x.name: np.ndarray(tuple(map(int, x.shape)), _stored(x.dtype), self._state[0], offset)
            for x, offset in folder.state
        }
        self.reset()

    def reset(self) -> None:
        """Gives the buffers the values that they had when the model was exported."""
        with self._native.lock:
            for state in self._state:
                self._native.call("reset", self._native.model, pointer(state))

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        names = [tensor.name for tensor in self.inputs]
        names += [name for name, axis in self._axes.items() if axis is None]
        if len(args) > len(names) or sorted(names[len(args) :]) != sorted(kwargs):
            found = ", ".join([f"{len(args)} in order", *kwargs])
            raise TypeError(f"the model takes the arguments {', '.join(names)}; given: {found}")
        return dict(zip(names, args, strict=False)) | kwargs

    def _sizes(self, given: dict[str, Any], arrays: list[NDArray[Any]]) -> list[Any]:
        """That argument of the C functions, if they have it."""
        sizes = []
        for name, place in self._axes.items():
            if place is None:
                sizes.append(int(np.int64(operator.index(given[name]))))
            else:
                k, axis, offset, slope = place
                sizes.append((arrays[k].shape[axis] - offset) // slope)
        return [(c_int64 * len(sizes))(*sizes)] if sizes else []

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        given = self._bind(args, kwargs)
        arrays = [_array(given[tensor.name], tensor) for tensor in self.inputs]
        for tensor, array in zip(self.inputs, arrays, strict=True):
            if array.ndim != len(tensor.shape):
                raise _wrong_shape(tensor, array)
        sizes = self._sizes(given, arrays)
        shapes = self._native.shapes(sizes, len(self.inputs) + len(self.outputs))
        dense = []
        for tensor, array, shape in zip(self.inputs, arrays, shapes, strict=False):
            if array.shape != shape:
                raise _wrong_shape(tensor, array)
            if tensor.is_changed and sum(np.shares_memory(array, x) for x in arrays) > 1:
                raise ValueError(f"{tensor.name} is changed in place, and overlaps another input")
            is_narrow = tensor.dtype == "bfloat16"
            dense.append(_to_bfloat16(array) if is_narrow else np.require(array, None, ["C", "A"]))
        outputs = list(zip(self.outputs, shapes[len(arrays) :], strict=True))
        results = [np.empty(shape, _stored(tensor.dtype)) for tensor, shape in outputs]
        structs = [(c_void_p * (len(side) or 1))(*map(pointer, side)) for side in (dense, results)]
        with self._native.lock:
            state = map(pointer, self._state)
            self._native.run("run", self._native.model, *state, *sizes, *structs)
        for tensor, array, used in zip(self.inputs, arrays, dense, strict=True):
            if tensor.is_changed and used is not array:
                array[...] = _widened(used, tensor.dtype)
        results = [_widened(x, t.dtype) for x, t in zip(results, self.outputs, strict=True)]
        return results[0] if len(results) == 1 else self._results(*results)


def _wrong_shape(tensor: Tensor, array: NDArray[Any]) -> ValueError:
    wanted = ", ".join(tensor.shape)
    return ValueError(f"{tensor.name} has the shape {list(array.shape)}; supported: [{wanted}]")
