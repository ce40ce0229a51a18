"""The memory that the header asks for: enough for all sizes within the bounds.

The runtime and the operators say how much scratch memory they take: see opwright/scratch_size.h.
"""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opwright import _eager
from opwright.compiler import index as ix
from opwright.compiler import layers
from opwright.compiler.expr import computed_in
from opwright.compiler.index import Atom, Ix
from opwright.compiler.ir import Call
from opwright.compiler.passes.memory import ALIGNMENT, rounded
from opwright.compiler.schedule import Schedule
from opwright.contract.dtypes import CPU, DTYPES
from opwright.export.errors import ExportError
from opwright.export.sources import Sources
from opwright.registry import find

Interval = tuple[int, int]
Symbols = Mapping[Atom, Interval]
_WITHOUT_SCRATCH = ("routines/dense", "routines/search", "calls/copy", "calls/pack_")
_LARGEST = 1 << 48  # bytes; no processor's addresses reach further


@dataclass(frozen=True)
class Memory:
    model: int
    workspace: int  # apart from each thread's scratch memory
    shared_scratch: int
    thread_scratch: int


def interval(symbols: Symbols, x: Ix) -> Interval:
    """Bounds that hold for all values of the symbols. They may not be reached."""

    def of_atom(atom: Atom) -> Interval:
        if not isinstance(atom, ix.Applied):
            return symbols[atom]
        a, b = interval(symbols, atom.a), interval(symbols, atom.b)
        if atom.function != "//":
            pick = min if atom.function == "min" else max
            return pick(a[0], b[0]), pick(a[1], b[1])
        divisors = [d for d in (*b, -1, 1) if d and b[0] <= d <= b[1]]
        ends = [n // d for n in a for d in divisors] + [0] * (b[0] <= 0 <= b[1])
        return min(ends), max(ends)

    low = high = 0
    for monomial, coefficient in ix.terms(x).items():
        ends = [coefficient]
        for atom in monomial:
            ends = [end * factor for end in (min(ends), max(ends)) for factor in of_atom(atom)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def _largest(symbols: Symbols, value: Any) -> Any:
    """`value`, with each size at its upper bound."""
    if isinstance(value, list | tuple):
        return [_largest(symbols, item) for item in value]
    return interval(symbols, value)[1] if isinstance(value, ix.Index) else value


def _operator_scratch(call: Call, symbols: Symbols, sources: Sources) -> tuple[int, int]:
    """What the threads share, and what each takes."""
    contract = call.attributes["contract"]
    name = contract.name
    library = ctypes.CDLL(str(find(contract.key).folder / "cpu.so"))
    own = ctypes.cast(getattr(library, f"ow_scratch_of_{name}", 0), ctypes.c_void_p).value
    if not own and sources.takes_scratch(contract.key):
        raise ExportError(f"{name} takes scratch memory, and has no scratch.c that says how much")
    given = dict(call.attributes["arguments"])
    for label, x in call.inputs.items():
        given[label] = (DTYPES[x.dtype].code, DTYPES[x.dtype].bits, CPU, 0, x.shape)
    if contract.seed:
        given[contract.seed.name] = 0
    arguments = _largest(symbols, [given.get(param.name) for param in contract.params])
    try:
        return _eager.operator(contract.key).scratch_bound(arguments, own or 0)
    except ValueError as error:
        raise ExportError(f"at the dimensions' upper bounds, {error}") from None


def _thread_scratch(call: Call, symbols: Symbols) -> int:
    """Of any other call. Its threads share nothing."""
    shapes = {label: _largest(symbols, x.shape) for label, x in call.inputs.items()}
    if call.template in ("calls/gemm", "calls/grouped_gemm"):
        (*_, m, k), n = shapes["a"], shapes["b"][-1]
        real = DTYPES[computed_in(call.writes[0].dtype)]
        return layers.scratch_bytes("gemm", max(m, n), k, real.itemsize)
    if call.template == "calls/linear":
        m, k = shapes["x"]
        return layers.scratch_bytes("linear", m, call.attributes["columns"], k)
    if call.template == "calls/conv":
        batch, _, height, width = shapes["x"]
        return layers.conv_scratch_bytes(call.attributes["shape"], batch, height, width)
    if call.template in ("routines/sort", "routines/topk", "routines/pick"):
        return layers.scratch_bytes("ordering", _largest(symbols, call.attributes["sizes"]["n"]))
    if call.template == "routines/fft":
        points = _largest(symbols, call.attributes["sizes"]["n"])
        return layers.scratch_bytes("fft", points, DTYPES[call.writes[0].dtype].itemsize)
    assert call.template.startswith(_WITHOUT_SCRATCH), call.template
    return 0


def measure(plan: Schedule, sources: Sources, symbols: Symbols, weight_bytes: int) -> Memory:
    """It follows runtime/standalone/model.c, which keeps a stamp and aligns what it is given."""
    arena = max(
        sum(rounded(max(_largest(symbols, slot))) for slot in function.arena.slots)
        for function in (plan.run, plan.prepare)
    )
    tensors = _largest(symbols, [x.nbytes for x in (*plan.graph.inputs, *plan.graph.outputs)])
    if (size := max([arena, *tensors])) > _LARGEST:
        raise ExportError(
            f"at the dimensions' upper bounds the model needs {size:.3g} bytes. Lower them."
        )
    shared = thread = 0
    for call in sources.calls:
        if "contract" in call.attributes:
            need = _operator_scratch(call, symbols, sources)
        elif call.template == "calls/quantized":
            m, k = _largest(symbols, call.inputs["x"].shape)
            need = (
                layers.scratch_bytes("quantized_shared", m, k),
                layers.scratch_bytes("quantized_thread", k),
            )
        else:
            need = 0, _thread_scratch(call, symbols)
        shared, thread = max(shared, rounded(need[0])), max(thread, rounded(need[1]))
    return Memory(2 * ALIGNMENT + weight_bytes, ALIGNMENT + arena + shared, shared, thread)
