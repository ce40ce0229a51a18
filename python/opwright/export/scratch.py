"""The most scratch memory that each of a program's calls takes, on any ISA.

The figures follow the kernels that they name. tests/compile/export_test.py runs those with no more.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from opwright.compiler import layers
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Call
from opwright.contract.dtypes import DTYPES

Bounds = Callable[[Ix], tuple[int, int]]
_KIB = 1024
_ROUNDING = 4 * _KIB  # each request is rounded up to 64 bytes


@dataclass(frozen=True)
class Scratch:
    """A call on n threads takes at most shared + n * thread bytes."""

    shared: int = 0
    thread: int = 0
    is_estimate: bool = False


class _Operands:
    def __init__(self, call: Call, bounds: Bounds) -> None:
        self.attributes, self.bounds = call.attributes, bounds
        self.tensors = {**call.inputs, **call.results}
        # Half types and bytes are computed as floats.
        self.real = max(4, *(DTYPES[x.dtype].itemsize for x in self.tensors.values() if x))

    def shape(self, x: str | Buffer) -> list[int]:
        """The largest."""
        return [self.bounds(n)[1] for n in (self.tensors[x] if isinstance(x, str) else x).shape]


def _of_product(side: int, depth: int, real: int) -> int:
    """runtime/gemm, for a result with no side longer than `side`. Either may be its width."""
    thin = 4 * (depth + 16) * real
    # A block is at most 512 floats or 256 doubles wide, or 2048 if the whole product is small.
    width = min(side, 2048) + 64
    block = min(width, 2048 // real + 64)
    slab = min((depth + 1) * width * real, 512 * _KIB + 256 * 64 * real + width * real)
    sums = max(48 * (width + 16), (min(side, 1152) + 8) * (block + 16) * (depth > 256)) * real
    return max(thin, slab + 48 * max(272, width) * real + sums)


def _gemm(given: _Operands) -> Scratch:
    return Scratch(0, _of_product(max(given.shape("y")[-2:]), given.shape("a")[-1], given.real))


def _matmul(given: _Operands) -> Scratch:
    """A batch may join the rows."""
    a, b = given.shape("a"), given.shape("b")
    side = max(math.prod(a[:-1]), math.prod(b[:-2] + b[-1:]))
    return Scratch(0, _of_product(side, a[-1], given.real))


def _linear(given: _Operands) -> Scratch:
    (m, k), n = given.shape("x"), given.attributes["columns"]
    return Scratch(0, layers.linear_scratch_bytes(m, n, k))


def _conv(given: _Operands) -> Scratch:
    batch, _, height, width = given.shape("x")
    return Scratch(0, layers.conv_scratch_bytes(given.attributes["shape"], batch, height, width))


def _attention(given: _Operands) -> Scratch:
    """ops/attention: decode.h, for groups with at most 12 positions, and prefill.h."""
    *groups, positions, key_size = given.shape("q")
    *_, keys, value_size = given.shape("v")
    pitches, spans = key_size + value_size + 64, -(-keys // 128)
    may_decode = given.bounds(given.tensors["q"].shape[-2])[0] <= 12
    shared = math.prod(groups) * min(positions, 12) * spans * (value_size + 18) * may_decode
    share = groups[-1] // max(given.bounds(given.tensors["k"].shape[-3])[0], 1)
    decode = max(12, 2 * share) * (pitches + 256) + 129 * pitches + spans + 16
    prefill = (96 + 64 + 256) * pitches + 2 * 96 * 64 + 4 * _KIB
    return Scratch(shared * given.real, max(decode, prefill) * given.real)


def _elementwise(given: _Operands) -> Scratch:
    """runtime/call/elementwise.c: a tile for each tensor."""
    return Scratch(0, len(given.tensors) * 8 * _KIB * 8)


def _rowwise(given: _Operands) -> Scratch:
    """runtime/call/rowwise.c: rows or a panel for each tensor and one more, and the shared rows."""
    shapes = [given.shape(x) for x in given.tensors.values()]
    length = max((n for shape in shapes for n in shape), default=1)
    whole = max(map(math.prod, shapes))
    # A panel has 64 rows or 8 KiB of them, and up to 32 spare ones.
    panel = min(64 * length + 8 * _KIB, whole + length) + 32 * length
    count = len(shapes) + 1
    return Scratch(count * panel * given.real, count * (panel + length) * given.real)


def _entries(given: _Operands) -> Scratch:
    """The routines that order a row: at most two ow_entry, of 16 bytes, for each element."""
    return Scratch(0, 32 * given.bounds(given.attributes["sizes"]["n"])[1])


def _estimate(given: _Operands) -> Scratch:
    """Such a kernel may take any amount. Those of the catalogue copy blocks of their operands."""
    total = sum(math.prod(given.shape(x)) for x in given.tensors.values()) * given.real
    return Scratch(4 * total + 1024 * _KIB, 4 * total + 4096 * _KIB, is_estimate=True)


_BY_TEMPLATE: dict[str, Callable[[_Operands], Scratch]] = {
    "calls/gemm": _gemm,
    "calls/grouped_gemm": _gemm,
    "calls/linear": _linear,
    "calls/conv": _conv,
    **dict.fromkeys(["routines/sort", "routines/topk", "routines/pick"], _entries),
}
_BY_OPERATOR = {"attention": _attention, "matmul": _matmul}
_BY_KIND = {"elementwise": _elementwise, "rowwise": _rowwise}
_WITH_NONE = ("routines/dense", "routines/search", "calls/copy", "calls/pack_")


def of_call(call: Call, bounds: Bounds) -> Scratch:
    if call.template.startswith(_WITH_NONE):
        return Scratch()
    rule = _BY_TEMPLATE.get(call.template)
    contract: Any = call.attributes.get("contract")
    if contract:
        rule = _BY_OPERATOR.get(contract.name) or _BY_KIND.get(contract.kind)
    return (rule or _estimate)(_Operands(call, bounds))


def largest(all_calls: Iterable[Scratch]) -> Scratch:
    """Enough for each, in whole cache lines."""
    shared = thread = 0
    for scratch in all_calls:
        shared, thread = max(shared, scratch.shared), max(thread, scratch.thread)
    shared, thread = (size and (size + _ROUNDING) // 64 * 64 for size in (shared, thread))
    return Scratch(shared, thread)
