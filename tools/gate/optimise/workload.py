"""One benchmark case, in memory that the processes of both revisions share. call.c reads it."""

import ctypes
import hashlib
import math
import mmap
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opwright.contract.dtypes import DTYPES
from opwright.contract.model import BenchCase
from opwright.contract.resolve import bind
from opwright.contract.schema import Param
from opwright.registry import Entry
from opwright.testing import numerics
from opwright.testing.compare import Expectation
from opwright.testing.oracle import Oracle

_CLOSE_ON_EXEC = 1
_ALIGNMENT = 256  # as CUDA's allocators give


@dataclass(frozen=True)
class _Tensor:
    offset: int
    dtype: str
    shape: tuple[int, ...]
    order: tuple[int, ...]  # of its dimensions in memory, from the outermost

    @property
    def strides(self) -> list[int]:
        inner = {dim: self.order[k + 1 :] for k, dim in enumerate(self.order)}
        return [math.prod(self.shape[d] for d in inner[dim]) for dim in range(len(self.shape))]

    def within(self, memory: mmap.mmap) -> np.ndarray:
        """Its bits, as unsigned integers."""
        size = DTYPES[self.dtype].itemsize
        return np.ndarray(
            self.shape, f"u{size}", memory, self.offset, [size * step for step in self.strides]
        )


def _words(code: str, values: Sequence[Any]) -> bytes:
    return struct.pack(f"={len(values)}{code}", *values)


def _counted(code: str, values: Sequence[Any]) -> bytes:
    return _words("q", [len(values)]) + _words(code, values)


def _encoded(param: Param, value: Any) -> bytes:
    if isinstance(value, _Tensor):
        head = _words("q", [value.offset, DTYPES[value.dtype].code, DTYPES[value.dtype].bits])
        return head + _counted("q", value.shape) + _counted("q", value.strides)
    if isinstance(value, str):
        words = len(value) // 8 + 1
        return _words("q", [words]) + value.encode().ljust(8 * words, b"\0")
    code = "d" if param.type.startswith("float") else "q"
    return _counted(code, value) if param.type.endswith("[]") else _words(code, [value])


def _bits(tensor: Any) -> np.ndarray:
    """Of a NumPy array or a torch tensor."""
    if not isinstance(tensor, np.ndarray):
        import torch

        tensor = tensor.view(getattr(torch, f"uint{8 * tensor.element_size()}")).numpy()
    return tensor.view(f"u{tensor.itemsize}")


class Workload:
    def __init__(self, entry: Entry, case: BenchCase, dtype: str) -> None:
        # Late: it imports torch, which registers the operators that are on the path by then.
        from opwright.bench.inputs import Inputs, one_by_one

        self._entry, self._case, self._dtype, self._size = entry, case, dtype, _ALIGNMENT
        arguments = Inputs(entry, dtype, "cpu").arguments(case)
        given = one_by_one(case, arguments) if case.listed else [arguments]
        self._arguments = [self._placed(call) for call in given]
        self._results = [self._results_of(call) for call in self._arguments]
        description = b"".join(self._description())

        # conda-forge's Python has no os.memfd_create.
        self.descriptor = ctypes.CDLL(None).memfd_create(b"case", _CLOSE_ON_EXEC)
        os.ftruncate(self.descriptor, self._size + len(description))
        self._memory = mmap.mmap(self.descriptor, 0)
        self._memory[:8], self._memory[self._size :] = _words("q", [self._size]), description
        for call, placed in zip(given, self._arguments, strict=True):
            for name in case.shapes:
                placed[name].within(self._memory)[...] = _bits(call[name])

    def close(self) -> None:
        os.close(self.descriptor)
        del self._memory

    def _tensor(self, param: Param, shape: Sequence[int], order: Sequence[int]) -> _Tensor:
        dtype = param.dtype_for(self._dtype)
        tensor = _Tensor(self._size, dtype, tuple(shape), tuple(order or range(len(shape))))
        self._size += -(-math.prod(shape) * DTYPES[dtype].itemsize // _ALIGNMENT) * _ALIGNMENT
        return tensor

    def _placed(self, call: Mapping[str, Any]) -> dict[str, Any]:
        contract, orders = self._entry.contract, self._case.orders
        return dict(call) | {
            name: self._tensor(contract.param(name), call[name].shape, orders.get(name, ()))
            for name in self._case.shapes
        }

    def _results_of(self, call: Mapping[str, Any]) -> list[_Tensor]:
        """They lie in memory as those that Python allocates do."""
        contract = self._entry.contract
        inputs = {name: call[name] for name in self._case.shapes}
        attributes = {param.name: call[param.name] for param in contract.attributes}
        binding = bind(contract, {k: v.shape for k, v in inputs.items()}, attributes)
        results = []
        for result in contract.outputs:
            shape = binding.shape(result.name)
            models = [
                tensor.order
                for name, tensor in inputs.items()
                if (name == contract.model_of(result) and len(tensor.shape) == len(shape))
                or (contract.kind == "elementwise" and tensor.shape == shape)
            ]
            results.append(self._tensor(result, shape, models[0] if models else ()))
        return results

    def _description(self) -> Iterator[bytes]:
        contract = self._entry.contract
        yield _words("q", [len(self._arguments), self._case.listed])
        for call, results in zip(self._arguments, self._results, strict=True):
            for param in contract.params:
                yield _words("q", [call[param.name] is None])
                if call[param.name] is not None:
                    yield _encoded(param, call[param.name])
            yield from map(_encoded, contract.outputs, results)

    def _result_bits(self) -> list[np.ndarray]:
        return [result.within(self._memory) for results in self._results for result in results]

    def poison(self) -> None:
        """So that one revision cannot pass with what the other wrote."""
        for bits in self._result_bits():
            bits[...] = np.iinfo(bits.dtype).max

    def digest(self) -> list[bytes]:
        """Of the present results."""
        return [hashlib.sha256(bits.tobytes()).digest() for bits in self._result_bits()]

    def _values(self, value: Any) -> Any:
        if not isinstance(value, _Tensor):
            return value
        return numerics.from_bytes(value.within(self._memory).tobytes(), value.dtype, value.shape)

    def problem(self) -> str | None:
        """How the present results break the tolerance, if they do."""
        contract = self._entry.contract
        oracle = Oracle(contract, self._entry.folder)
        for call, results in zip(self._arguments, self._results, strict=True):
            arguments = {name: self._values(value) for name, value in call.items()}
            expectation = Expectation(oracle, arguments, self._dtype)
            got = list(map(self._values, results))
            if contract.counted:
                count, pairs = int(got.pop()), zip(contract.results, got, strict=True)
                got = [x[:count] if contract.is_counted(result) else x for result, x in pairs]
            if problem := expectation.judge(got).problem:
                return problem
        return None
