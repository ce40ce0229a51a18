"""Tells when two programs prepare the same thing from their weights, so that one copy serves."""

import hashlib
from dataclasses import dataclass
from typing import Any

from opwright.compiler import index as ix
from opwright.compiler.emit import kernel
from opwright.compiler.ir import Buffer, Kernel, Step
from opwright.compiler.schedule import Schedule


@dataclass(frozen=True)
class Recipe:
    """How a prepared buffer is made. Equal steps on the same weights make it for any program."""

    steps: str  # a hash
    inputs: tuple[int, ...]  # the positions of the weights, in the order that the steps read them
    size: int  # in bytes


def _describe(step: Step, numbers: dict[Buffer, int]) -> tuple[Any, ...]:
    """Memory is numbered as it is met, so nothing here depends on the rest of the program."""

    def operand(x: Buffer) -> tuple[Any, ...]:
        return numbers.setdefault(x.storage, len(numbers)), x.dtype, x.start

    def launched(launch: kernel.Launch) -> tuple[Any, ...]:
        return launch.definition, launch.count, *launch.sizes, *map(operand, launch.buffers)

    if isinstance(step, Kernel):
        return launched(kernel.for_kernel(step))
    inputs = [(name, x.shape, x.strides, operand(x)) for name, x in step.inputs.items()]
    # A `layout` is all that matters of the other attributes.
    attributes = repr(step.attributes.get("layout", step.attributes))
    epilogue = step.epilogue and launched(kernel.for_epilogue(step.epilogue))
    return step.template, attributes, *inputs, *map(operand, step.writes), epilogue


def recipes(schedule: Schedule) -> tuple[Recipe, ...]:
    positions = {buffer: k for k, buffer in enumerate(schedule.graph.inputs)}
    steps = schedule.prepare.steps
    # For each buffer, the numbers of the steps that lead to it.
    history: dict[Buffer, set[int]] = {}
    for k, step in enumerate(steps):
        before = (history.get(x.storage, ()) for x in (*step.reads, *step.writes))
        history |= dict.fromkeys((x.storage for x in step.writes), {k}.union(*before))

    def recipe(buffer: Buffer) -> Recipe:
        numbers: dict[Buffer, int] = {}
        described = tuple(_describe(steps[k], numbers) for k in sorted(history[buffer]))
        inputs = tuple(positions[x] for x in numbers if x in positions)
        return Recipe(
            hashlib.sha256(repr(described).encode()).hexdigest(), inputs, ix.hint(buffer.nbytes)
        )

    return tuple(map(recipe, schedule.prepared))
