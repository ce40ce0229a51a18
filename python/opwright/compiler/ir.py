"""The loop IR: buffers, loops that store into them, and calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler import rewrite
from opwright.compiler.expr import Expr
from opwright.compiler.index import Ix, Symbol, Var
from opwright.contract.dtypes import DTYPES

Shape: TypeAlias = tuple[Ix, ...]
# "prepared" is computed once from fixed inputs, and "local" lives on a kernel's stack.
Role: TypeAlias = Literal["temporary", "input", "output", "prepared", "local"]


class Origin(NamedTuple):
    """An operator of the graph, and the dotted name of the module that called it."""

    operator: str = ""
    module: str = ""


@dataclass(eq=False)
class Buffer:
    """A tensor. Most never get memory: their definition is put where they are read."""

    shape: Shape
    dtype: str
    strides: Shape | None = None  # in elements; None leaves the choice to the layout pass
    role: Role = "temporary"
    is_fixed: bool = False  # it depends on weights alone
    last_strides: tuple[int, ...] = ()  # those that its last dimension may have; by default any
    # Where it is another buffer amid zeros: that one, and how many (before, after) each dimension.
    unpadded: tuple[Buffer, Sequence[tuple[Ix, Ix]]] | None = None
    base: Buffer | None = None  # the buffer whose memory it shares, from `offset` on
    offset: Ix = 0

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def numel(self) -> Ix:
        return ix.product(self.shape)

    @property
    def nbytes(self) -> Ix:
        return self.numel * DTYPES[self.dtype].itemsize

    @property
    def span(self) -> Ix:
        """The elements of memory from its first to its last."""
        assert self.strides is not None
        return 1 + ix.total((n - 1) * s for n, s in zip(self.shape, self.strides, strict=True))

    @property
    def storage(self) -> Buffer:
        return self.base.storage if self.base else self

    def __getitem__(self, indices: Ix | Sequence[Ix]) -> Expr:
        """An element, which must be in range. Half types are read as float32."""
        given = indices if isinstance(indices, Sequence) else (indices,)
        at = [0 if size == 1 else i for i, size in zip(given, self.shape, strict=True)]
        if self.numel == 0:
            return ex.constant(0, ex.computed_in(self.dtype))
        return ex.make("load", ex.computed_in(self.dtype), indices=at, detail=self)

    def address(self, indices: Sequence[Ix]) -> Ix:
        """Where an element is within `storage`."""
        assert self.strides is not None
        return self.start + ix.total(i * s for i, s in zip(indices, self.strides, strict=True))

    @property
    def start(self) -> Ix:
        return self.offset + self.base.start if self.base else 0


def dense_strides(shape: Sequence[Ix], order: Sequence[int] | None = None) -> Shape:
    """`order` lists the dimensions from the outermost in memory. By default it is row-major."""
    strides: list[Ix] = [0] * len(shape)
    stride: Ix = 1
    for d in reversed(order or range(len(shape))):
        strides[d], stride = stride, stride * shape[d]
    return tuple(strides)


@dataclass(eq=False)
class Store:
    """For every value of `variables`: target[indices] = value.

    A map defines all of its target, each element once. The passes leave one index in each store and
    load: the address.
    """

    target: Buffer
    variables: tuple[Var, ...]
    indices: Shape
    value: Expr
    origins: tuple[Origin, ...]  # what it computes
    is_map: bool = False
    is_kept: bool = False  # never merged into its readers
    is_effect: bool = False  # it may raise, so it runs even if nothing reads it
    ordered: frozenset[Var] = frozenset()  # loops whose iterations depend on each other

    @property
    def place(self) -> Expr:
        """The element that is written, as a load."""
        return ex.make("load", ex.computed_in(self.target.dtype), (), self.indices, self.target)

    @property
    def is_copy(self) -> bool:
        value = self.value
        return self.is_map and value.op == "load" and value.detail.dtype == self.target.dtype

    @property
    def roots(self) -> list[Expr]:
        return [self.value, *rewrite.children(self.place)]

    @property
    def reads(self) -> list[Buffer]:
        return list(dict.fromkeys(load.detail for load in rewrite.loads(self.roots)))

    @property
    def writes(self) -> list[Buffer]:
        return [self.target]

    @property
    def iterations(self) -> Ix:
        return ix.product(var.extent for var in self.variables)

    def rewritten(self, rewriter: rewrite.Rewriter, **changes: Any) -> Store:
        indices = tuple(map(rewriter.index, self.indices))
        return replace(self, **{"indices": indices, "value": rewriter(self.value), **changes})


@dataclass(eq=False)
class Call:
    """A service of the runtime, from templates/calls/; or a routine, from templates/routines/."""

    template: str
    inputs: Mapping[str, Buffer]
    results: Mapping[str, Buffer]
    attributes: Mapping[str, Any]
    origins: tuple[Origin, ...]
    epilogue: Store | None = None  # over (row, column) of the result, which it overwrites
    is_effect: bool = False

    @property
    def reads(self) -> list[Buffer]:
        return [*self.inputs.values(), *(self.epilogue.reads if self.epilogue else ())]

    @property
    def writes(self) -> list[Buffer]:
        return list(self.results.values())


@dataclass(eq=False)
class Kernel:
    """Stores that share their outermost loop, whose iterations are spread over the threads."""

    row: Var
    stages: list[Store]  # their `variables` are the loops inside, or `row` if that is vectorised

    @property
    def origins(self) -> tuple[Origin, ...]:
        return tuple(dict.fromkeys(name for stage in self.stages for name in stage.origins))

    @property
    def reads(self) -> list[Buffer]:
        return [buffer for stage in self.stages for buffer in stage.reads]

    @property
    def writes(self) -> list[Buffer]:
        return [stage.target for stage in self.stages]


Node: TypeAlias = Store | Call
Step: TypeAlias = Kernel | Call


@dataclass
class Graph:
    symbols: list[Symbol] = field(default_factory=list)
    inputs: list[Buffer] = field(default_factory=list)
    outputs: list[Buffer] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
