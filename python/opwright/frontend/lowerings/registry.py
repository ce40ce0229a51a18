"""The lowerings, by operator.

A lowering gets a Result, or a list if there are several, and then the operator's arguments with
their defaults: a Buffer for each tensor, an index for each integer, and a float or an expression
for each float. Keywords that the result implies, such as `dtype`, are left out. It returns a Buffer
or a list, which is converted to the result's dtype. It may also return NotImplemented, to have
torch's decomposition tried; or raise NotImplementedError with a reason, to refuse.

A call with a complex argument or result has lowerings of its own, which get a Complex for each such
tensor. Without one, torch's decomposition is tried.

In-place and `out` variants need no entry, since tracing turns them into the plain one.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from opwright._torch.compat import OpOverload, schema_of
from opwright._torch.schema import contract_of
from opwright.compiler import build
from opwright.compiler.index import Ix
from opwright.compiler.ir import Buffer, Shape

Lowering = TypeVar("Lowering", bound=Callable[..., Any])
# By "aten.name.overload" or "aten.name". OPERATOR is for all that have a contract.
OPERATOR = "operator"
LOWERINGS: dict[str, Callable[..., Any]] = {}
COMPLEX_LOWERINGS: dict[str, Callable[..., Any]] = {}
COUNTERS: dict[str, Callable[..., Buffer]] = {}
DECOMPOSITIONS: dict[str, Callable[..., Any]] = {}
_REFUSED: set[str] = set()


@dataclass(frozen=True)
class Result:
    shape: Shape
    dtype: str  # of each part, if it is complex
    fake: torch.Tensor
    given: Sequence[Any]  # the positional arguments as torch traced them, with eager's strides
    size: Callable[[Any], Ix]  # turns one of torch's sizes or strides into an index

    @property
    def is_complex(self) -> bool:
        return self.fake.is_complex()

    def of(self, element: build.Element) -> Buffer:
        return build.compute(self.shape, self.dtype, element)


def _register(table: dict[str, Any], names: Sequence[str], function: Lowering) -> Lowering:
    for name in names:
        if table.setdefault(f"aten.{name}", function) is not function:
            raise ValueError(f"aten.{name} has two lowerings")
    return function


def lowering(*names: str) -> Callable[[Lowering], Lowering]:
    """For ATen's "sum.dim_IntList", say; or for "sum", which is every overload without an entry."""
    return lambda function: _register(LOWERINGS, names, function)


def complex_lowering(*names: str) -> Callable[[Lowering], Lowering]:
    return lambda function: _register(COMPLEX_LOWERINGS, names, function)


def counter(*names: str) -> Callable[[Lowering], Lowering]:
    """For overloads whose result has one size that depends on data.

    The function gets None and the arguments, and returns that size as a 0-d int64 tensor. The
    operator's lowering runs after it, and finds the size in its Result.
    """
    return lambda function: _register(COUNTERS, names, function)


def decomposition(*names: str) -> Callable[[Lowering], Lowering]:
    """For an operator that is written in other torch operators. It is preferred to torch's own.

    The function gets fake tensors, and only the arguments that the call has.
    """
    return lambda function: _register(DECOMPOSITIONS, names, function)


def _entry(table: dict[str, Any], op: OpOverload) -> Callable[..., Any] | None:
    found = table.get(str(op)) or table.get(str(op.overloadpacket))
    return None if schema_of(op).is_mutable else found


def own_decomposition(op: OpOverload) -> Callable[..., Any] | None:
    return _entry(DECOMPOSITIONS, op)


def find_complex(op: OpOverload) -> Callable[..., Any] | None:
    return _entry(COMPLEX_LOWERINGS, op)


def refuse(*names: str) -> None:
    """For operators whose decomposition in torch does not give what eager does."""
    _REFUSED.update(f"aten.{name}" for name in names)


def is_refused(op: OpOverload) -> bool:
    return not _REFUSED.isdisjoint((str(op), str(op.overloadpacket)))


def find(op: OpOverload) -> Callable[..., Any] | None:
    if schema_of(op).is_mutable:
        return None
    found = _entry(LOWERINGS, op)
    contract = None if found else contract_of(op)
    return functools.partial(LOWERINGS[OPERATOR], contract) if contract else found


def dim_of(dim: int, x: Buffer | Result) -> int:
    """Counted from the front. A 0-d tensor takes 0 and -1."""
    return static(dim) % max(len(x.shape), 1)


def static(value: Any) -> Any:
    """Refuses a number, or a list of them, that is known only at run time."""
    for item in value if isinstance(value, list | tuple) else [value]:
        if not isinstance(item, int | float | None):
            raise NotImplementedError("an argument that must be constant is dynamic")
    return value


def with_item(items: Sequence[Ix], dim: int, item: Ix) -> Shape:
    """`items` with one replaced. Those of a 0-d tensor stay empty."""
    return (*items[:dim], item, *items[dim + 1 :]) if items else ()
