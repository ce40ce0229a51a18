"""Lays out the weights file: first what a reset or a run reads, then what is only packed."""

from dataclasses import dataclass
from typing import Any

import torch

from opwright.compiler.schedule import Schedule
from opwright.export.interface import State
from opwright.export.stored import StoredFile
from opwright.export.trace import Traced
from opwright.frontend.outer import as_pairs
from opwright.frontend.segment import Segment


@dataclass(frozen=True)
class Place:
    position: int  # among the graph's inputs
    offset: int
    name: str
    summary: str


@dataclass(frozen=True)
class Weights:
    file: StoredFile
    places: list[Place]
    initial: list[int]  # the offset of each part of the state, or -1 for zeros
    kept_bytes: int


def _is_zero(x: torch.Tensor) -> bool:
    return not x.any() and not (x.is_floating_point() and x.signbit().any())


def lay_out(traced: Traced, segment: Segment, plan: Schedule, source: str, state: State) -> Weights:
    """The fingerprint covers `source` and the layout, and not the weights' values."""
    file, places = StoredFile("weights"), {}
    file.bind(source)
    values = (traced.arguments[part.port.node].value for part in state.parts)
    initial = [-1 if _is_zero(as_pairs(x)) else file.add(x) for x in values]
    for part, offset in zip(state.parts, initial, strict=True):
        file.bind(f"{part.port.name} {offset}")
    offsets: dict[Any, int] = {}
    ends = []
    for function in (plan.run, plan.prepare):
        read = {buffer.storage for step in function.steps for buffer in step.reads}
        for position, node in enumerate(segment.sources):
            buffer, weight = plan.graph.inputs[position], traced.weights.get(node)
            if weight is None or buffer not in read:
                continue
            # Tied weights are stored once.
            x = weight.value
            key = (x.data_ptr(), x.dtype, x.shape, x.stride(), x.is_conj(), x.is_neg())
            if key not in offsets:
                offsets[key] = file.add(x)
            summary = f"{buffer.dtype} {list(as_pairs(x).shape)}"
            places[position] = Place(position, offsets[key], weight.label, summary)
            file.bind(repr(places[position]))
        ends.append(file.payload_bytes)
    return Weights(file, list(places.values()), initial, ends[0])
