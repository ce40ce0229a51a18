"""Calls a segment's native program on torch tensors."""

import functools
import threading
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from opwright._native import core
from opwright.backends.generated.packed import PackedWeights
from opwright.compiler import index as ix
from opwright.compiler.emit.program import emit
from opwright.compiler.ir import Buffer, Graph, Shape
from opwright.compiler.library import ERRORS, LINALG_ERROR, Library, words
from opwright.compiler.schedule import schedule

# A thread keeps a workspace up to this size between calls, so that they fault in no pages.
_LARGEST_KEPT = 256 << 20
_CPU = torch.device("cpu")
_thread = threading.local()
ERRORS[LINALG_ERROR] = torch.linalg.LinAlgError  # type: ignore[attr-defined]


def _take_workspace(size: int) -> Tensor:
    """The thread no longer has it, since a signal handler may call a model in the midst of this."""
    kept = vars(_thread).pop("workspace", None)
    if kept is not None and kept.numel() >= size:
        return kept
    del kept  # the old memory is freed before the new is taken
    return torch.empty(size, dtype=torch.uint8, device=_CPU)


@dataclass(frozen=True)
class _Port:
    """An input or an output, without how it is computed."""

    shape: Shape
    strides: Shape
    dtype: str

    @staticmethod
    def of(buffer: Buffer) -> "_Port":
        assert buffer.strides is not None
        return _Port(buffer.shape, buffer.strides, buffer.dtype)


@dataclass(frozen=True)
class _Layouts:
    """What follows from the values of the symbols."""

    sizes: bytes
    inputs: list[tuple[tuple[int, ...], tuple[int, ...]]]  # shapes and strides
    described: bytes  # the same, for core.addresses
    outputs: list[tuple[tuple[int, ...], tuple[int, ...], torch.dtype]]
    workspace: int


class Runner:
    """It can be pickled, without its `program`."""

    def __init__(self, graph: Graph, profiled: bool = False) -> None:
        plan = schedule(graph, has_aligned_outputs=True)
        self.program = emit(plan, profiled=profiled, shared=True)
        self.library = Library(self.program)
        self.usual_workspace = plan.run.arena.usual_bytes
        self._symbols, self._recipes = graph.symbols, self.program.recipes
        self._inputs = list(map(_Port.of, graph.inputs))
        self._outputs = list(map(_Port.of, graph.outputs))
        written = {buffer.storage for step in plan.run.steps for buffer in step.writes}
        self._written = [buffer in written for buffer in graph.inputs]
        self._start()

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("program", "_layouts", "packed")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start()

    def _start(self) -> None:
        self._layouts = functools.lru_cache(64)(self._work_out)
        self.packed = self.library.prepare and PackedWeights(self.library.prepare, self._recipes)

    def _work_out(self, numbers: tuple[int, ...]) -> _Layouts:
        values: dict[ix.Atom, int] = dict(zip(self._symbols, map(int, numbers), strict=True))

        @functools.cache
        def known(sizes: Shape) -> tuple[int, ...]:
            return tuple(ix.hint(ix.substitute(size, values.get)) for size in sizes)

        sizes = words(list(values.values()))
        inputs = [(known(b.shape), known(b.strides)) for b in self._inputs]
        return _Layouts(
            sizes,
            inputs,
            words([n for shape, strides in inputs for n in (len(shape), *shape, *strides)]),
            [(known(b.shape), known(b.strides), getattr(torch, b.dtype)) for b in self._outputs],
            self.library.run.workspace(sizes),
        )

    def _as_traced(self, tensors: list[Tensor], layouts: _Layouts) -> list[Tensor]:
        """An eager operator may give other strides than torch traced it with."""
        result = []
        for x, (shape, strides) in zip(tensors, layouts.inputs, strict=True):
            if x.shape != shape:
                raise RuntimeError(
                    f"opwright: a tensor has shape {list(x.shape)}, and was traced with "
                    f"{list(shape)}. If a custom operator made it, mend its fake kernel."
                )
            if x.numel() and any(
                n > 1 and a != b for n, a, b in zip(shape, x.stride(), strides, strict=True)
            ):
                moved = torch.empty_strided(shape, strides, dtype=x.dtype, device=_CPU)
                once = tuple(slice(None if stride else 1) for stride in strides)
                moved[once] = x[once]
                x = moved
            result.append(x)
        return result

    def __call__(self, numbers: tuple[int, ...], given: list[Tensor]) -> list[Tensor]:
        layouts, tensors = self._layouts(numbers), given
        if (addresses := core.addresses(given, layouts.described)) is None:
            tensors = self._as_traced(given, layouts)
            addresses = words(list(map(Tensor.data_ptr, tensors)))
        outputs = [
            torch.empty_strided(*at, dtype=dtype, device=_CPU) for *at, dtype in layouts.outputs
        ]
        addresses += words(list(map(Tensor.data_ptr, outputs)))
        packed = self.packed(tensors, addresses, layouts.sizes) if self.packed else []
        addresses += words(list(map(Tensor.data_ptr, packed)))
        workspace = _take_workspace(layouts.workspace)
        self.library.run(addresses, layouts.sizes, workspace.data_ptr())
        if layouts.workspace <= _LARGEST_KEPT:
            _thread.workspace = workspace
        if tensors is not given:
            for original, moved, is_written in zip(given, tensors, self._written, strict=True):
                if is_written and moved is not original:
                    original.copy_(moved)
        return outputs
