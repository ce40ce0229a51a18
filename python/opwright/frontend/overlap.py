"""Keeps a graph that writes to its inputs right, however they overlap in a later call.

A trace holds only for the overlap that it saw: none, or one arrangement of views in a storage.
Dynamo guards neither. A call that differs is traced again, or else runs in eager torch.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.symbolic_shapes import ShapeEnv, has_free_symbols

from opwright._torch import compat
from opwright._torch.compat import (
    FakeTensor,
    FakeTensorMode,
    base_of,
    is_traceable_wrapper_subclass,
)
from opwright.frontend.fallback import Announcer, Fallback
from opwright.frontend.shared_memory import extent, overlaps

# Runs AOTAutograd on the inputs. Its compiler shows each graph to the second argument.
Tracer = Callable[[Sequence[Any], Callable[[GraphModule], None]], Callable[..., Any]]

# As many as Dynamo allows itself. A window that slides would otherwise compile without end.
_MOST_RETRACES = 8
_LIST_UPDATE = re.compile(r"\b_(foreach|fused)_\w+_\b")


def _parts(x: Any) -> Iterator[Tensor]:
    """The tensors that hold an input's elements."""
    if is_traceable_wrapper_subclass(x):
        for name in x.__tensor_flatten__()[0]:
            yield from _parts(getattr(x, name))
    elif isinstance(x, Tensor) and not (
        isinstance(x, FakeTensor) or x.is_meta or x.layout != torch.strided
    ):
        yield x


def _geometry(x: Tensor) -> Hashable:
    return x.shape, x.stride(), x.storage_offset()


def _arrangement(inputs: Sequence[Any], written: Set[int]) -> Hashable:
    """All that a trace assumes of the inputs that share a storage with a written one."""
    groups: dict[torch.UntypedStorage, list[tuple[int, Tensor]]] = {}
    for k, given in enumerate(inputs):
        for x in _parts(given):
            groups.setdefault(x.untyped_storage(), []).append((k, x))

    def described(group: list[tuple[int, Tensor]]) -> Iterator[Hashable]:
        yield group[0][1].untyped_storage().nbytes()
        bases = [base_of(x) for _, x in group]
        for (k, x), base in zip(group, bases, strict=True):
            yield k, _geometry(x), _geometry(base), base is x, base is bases[0]

    return tuple(
        tuple(described(group))
        for group in groups.values()
        if len(group) > 1 and any(k in written for k, _ in group)
    )


@contextmanager
def _static_tracing(args: Sequence[Any]) -> Iterator[None]:
    """AOTAutograd finds the fake tensors that are made here, and so makes no symbolic ones."""
    mode = FakeTensorMode(shape_env=ShapeEnv())
    # A fake storage takes its size from the first tensor in it, so that is one that fills it.
    wholes = [x.new_empty(0).set_(x.untyped_storage()) for given in args for x in _parts(given)]
    tensors = [*wholes, *(x for x in args if isinstance(x, Tensor))]
    fakes = [mode.from_tensor(x, static_shapes=True) for x in tensors]
    with compat.tracing(compat.TracingContext(mode)):
        yield
    del fakes  # the mode holds them weakly


@dataclass(frozen=True)
class Trace:
    """A compiled graph. Its inputs are the call's, and then the tensors that the module holds."""

    run: Callable[..., Any]
    written: Set[int]
    held: dict[str, Tensor] = field(default_factory=dict)
    arrangement: Hashable = None  # None if it takes each input to have memory of its own
    is_sound: bool = True  # or else torch has traced a storage with the wrong size


class _Observer:
    """Of one run of AOTAutograd."""

    def __init__(self, gm: GraphModule, args: Sequence[Any]) -> None:
        self._held = {**dict(gm.named_parameters()), **dict(gm.named_buffers())}
        self._inputs = [*args, *self._held.values()]
        self._written: set[int] = set()
        self._is_sound = True
        self._has_merged = self._has_seen_forward = False

    def finish(self, run: Callable[..., Any]) -> Trace:
        arrangement = _arrangement(self._inputs, self._written) if self._has_merged else None
        # The compiler of a backward graph keeps this object.
        self._inputs.clear()
        return Trace(run, self._written, self._held, arrangement, self._is_sound)

    def observe(self, graph: GraphModule) -> None:
        if self._has_seen_forward:
            return
        self._has_seen_forward = True
        inputs = [node.meta for node in graph.graph.find_nodes(op="placeholder")]
        inputs = [x for x in inputs if not isinstance(x["desc"], compat.ForwardTokenAOTInput)]
        metadata: Any = compat.TracingContext.get().fw_metadata
        for x, facts in zip(inputs, metadata.input_info, strict=False):  # generators follow
            if not facts.mutates_data:
                continue
            positions = self._positions(x["desc"])
            self._written.update(positions)
            if isinstance(x["desc"], compat.SyntheticBaseAOTInput):
                view, length = self._inputs[positions[0]], x["val"].numel()
                length = length.node.hint if isinstance(length, torch.SymInt) else length
                self._is_sound &= length == view.untyped_storage().nbytes() // view.itemsize

    def _positions(self, origin: Any) -> list[int]:
        """Of the inputs that one of the ATen graph's stands for."""
        if isinstance(origin, compat.PlainAOTInput):
            return [origin.idx]
        if isinstance(origin, compat.ParamAOTInput | compat.BufferAOTInput):
            return [len(self._inputs) - len(self._held) + list(self._held).index(origin.target)]
        if isinstance(origin, compat.SubclassGetAttrAOTInput):
            return self._positions(origin.base)
        self._has_merged = True  # it is the base of views that overlap
        storage = self._inputs[self._positions(origin.base_of)[0]].untyped_storage()
        return [
            k
            for k, given in enumerate(self._inputs)
            if any(x.untyped_storage() is storage for x in _parts(given))
        ]


def observed(gm: GraphModule, args: Sequence[Any], tracer: Tracer) -> Trace:
    observer = _Observer(gm, args)
    return observer.finish(tracer(args, observer.observe))


class _Guard:
    def __init__(
        self,
        gm: GraphModule,
        args: Sequence[Any],
        first: Trace,
        tracer: Tracer,
        announce: Announcer,
    ) -> None:
        self._gm, self._first, self._tracer, self._announce = gm, first, tracer, announce
        self._later: dict[Hashable, Trace | None] = {}
        self._held = tuple(first.held.values())
        inputs, nodes = [*args, *self._held], gm.graph.find_nodes(op="placeholder")
        self._names = [str(node.target).removeprefix("L_").strip("_") for node in nodes]
        self._names += first.held
        parts = [(k, x) for k, given in enumerate(inputs) for x in _parts(given)]
        self._owners = [k for k, _ in parts]
        self._written = {j for j, k in enumerate(self._owners) if k in first.written}
        self._is_plain = all(x is inputs[k] for k, x in parts)
        # Eager updates a list's tensors in turn, and a trace all at once.
        self._writes_lists = any(_LIST_UPDATE.search(str(node.target)) for node in gm.graph.nodes)
        # Dynamo guards the sizes and strides that are not symbols.
        examples = (node.meta.get("example_value") for node in nodes)
        fixed = {k for k, x in enumerate(examples) if x is not None and not has_free_symbols(x)}
        self._extents = [extent(x) for _, x in parts]
        self._varying = [j for j, k in enumerate(self._owners) if k not in fixed]

    def __call__(self, *args: Any) -> Any:
        inputs = args + self._held
        if self._is_plain:
            tensors = [inputs[k] for k in self._owners]
        else:
            tensors = [x for given in inputs for x in _parts(given)]
        extents = self._extents.copy()
        for j in self._varying:
            extents[j] = extent(tensors[j])
        pairs = list(overlaps(tensors, extents, self._written))
        if not pairs and self._first.arrangement is None:
            return self._first.run(*args)

        # Tracing sees an overlap only within a storage. NumPy and DLPack can give memory several.
        hidden = [
            (a, b)
            for a, b in pairs
            if tensors[a].untyped_storage() is not tensors[b].untyped_storage()
        ]
        trace = None if hidden or (pairs and self._writes_lists) else self._trace_for(args)
        if trace and trace.is_sound and (trace.arrangement is not None or not pairs):
            return trace.run(*args)
        self._announce([Fallback("the whole graph", self._reason(hidden or pairs))])
        return self._gm(*args)

    def _trace_for(self, args: tuple[Any, ...]) -> Trace | None:
        arrangement = _arrangement(args + self._held, self._first.written)
        if arrangement == self._first.arrangement and self._first.is_sound:
            return self._first
        key = arrangement, *((x.shape, x.stride()) if isinstance(x, Tensor) else x for x in args)
        if key not in self._later and len(self._later) < _MOST_RETRACES:
            try:
                with compat.compile_lock, _static_tracing(args):
                    self._later[key] = observed(self._gm, args, self._tracer)
            except Exception:  # AOTAutograd refuses many overlaps, such as those of two dtypes
                self._later[key] = None
        return self._later.get(key)

    def _reason(self, pairs: list[tuple[int, int]]) -> str:
        if not pairs:
            return "the inputs that it writes to do not overlap as they did when it was traced"
        one, other = (self._names[k] for k in sorted(self._owners[j] for j in pairs[0]))
        return (
            f"`{one}` overlaps `{other}` in a way that could not be traced, and one of them is "
            "written to; pass a clone"
        )


def guarded(
    gm: GraphModule, args: Sequence[Any], first: Trace, tracer: Tracer, announce: Announcer
) -> Callable[..., Any]:
    """A graph that writes to no input needs no guard, and gets none."""
    return _Guard(gm, args, first, tracer, announce).__call__ if first.written else first.run
