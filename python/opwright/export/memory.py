"""The memory that the header asks for: enough for all sizes within the bounds."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from opwright.compiler import index as ix
from opwright.compiler.index import Atom, Ix
from opwright.compiler.ir import Call
from opwright.compiler.passes.memory import ALIGNMENT, rounded
from opwright.compiler.schedule import Schedule
from opwright.export import scratch
from opwright.export.errors import ExportError
from opwright.export.scratch import Scratch

Interval = tuple[int, int]
_LARGEST = 1 << 48  # bytes; no processor's addresses reach further


@dataclass(frozen=True)
class Memory:
    model: int
    workspace: int  # apart from each thread's scratch memory
    scratch: Scratch
    estimated: list[str]  # the operators whose scratch memory has no known bound


def interval(symbols: Mapping[Atom, Interval], x: Ix) -> Interval:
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


def measure(plan: Schedule, symbols: Mapping[Atom, Interval], weight_bytes: int) -> Memory:
    """It follows runtime/standalone/model.c, which keeps a stamp and aligns what it is given."""
    bounds, functions = functools.partial(interval, symbols), (plan.run, plan.prepare)
    arena = max(
        sum(rounded(max(bounds(size)[1] for size in slot)) for slot in function.arena.slots)
        for function in functions
    )
    calls = [step for function in functions for step in function.steps if isinstance(step, Call)]
    needs = [scratch.of_call(call, bounds) for call in calls]
    estimated = {
        call.attributes["contract"].name if "contract" in call.attributes else call.template
        for call, need in zip(calls, needs, strict=True)
        if need.is_estimate
    }
    most = scratch.largest(needs)
    tensors = [bounds(x.nbytes)[1] for x in (*plan.graph.inputs, *plan.graph.outputs)]
    if (size := max(arena, most.shared, most.thread, *tensors)) > _LARGEST:
        raise ExportError(
            f"at the dimensions' upper bounds the model needs {size:.3g} bytes. Lower them."
        )
    workspace = ALIGNMENT + arena + most.shared
    return Memory(2 * ALIGNMENT + weight_bytes, workspace, most, sorted(estimated))
