"""Where a dynamic size may be 1.

torch traces as if each were at least 2, and leaves no guard for `if n > 1`. So the model is traced
again for each set of dimensions that may be 1 together, and must call the same operators. torch's
decompositions assume the same, so the graph that is compiled is also run at those sizes.
"""

import functools
import itertools
import math
from collections.abc import Collection, Iterator
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch.export import Dim
from torch.fx import Interpreter, Node

from opwright._torch.compat import FakeTensorMode
from opwright.export.capture import Argument, Captured, capture
from opwright.export.dimensions import Dimension, Dimensions, expression
from opwright.export.equivalence import Numbering
from opwright.export.errors import ExportError
from opwright.export.example import tolerance_of
from opwright.export.trace import Traced, as_tensor, assume_guards, blank, laid_out
from opwright.frontend.nodes import SYMBOLIC, value_of

_MOST_DIMENSIONS = 5  # that may be 1; they take 31 traces
_FAILURES = (RuntimeError, ValueError, IndexError, AssertionError, ArithmeticError)
_INDICES = (torch.int32, torch.int64)
_NO_SOURCE = (
    "an ExportedProgram does not show what the model does at 1. Export the module, or pass "
    "trust_size_one"
)


class _UnprovenError(Exception):
    """Its text says why."""


class _Flat(torch.nn.Module):
    def __init__(self, captured: Captured) -> None:
        super().__init__()
        self.model: Any = captured.model
        self.spec = captured.program.call_spec.in_spec

    def forward(self, *flat: Any) -> Any:
        args, kwargs = self.spec.unflatten(flat)
        return self.model(*args, **kwargs)


def _axes(argument: Argument) -> list[sympy.Basic]:
    if not argument.is_variable:
        return []
    return list(map(expression, getattr(argument.traced, "shape", [argument.traced])))


class _Case:
    """These dimensions are 1, and the others stay dynamic."""

    def __init__(self, captured: Captured, dimensions: Dimensions, ones: Collection[str]) -> None:
        self._captured, self._dimensions = captured, dimensions
        point = {d.name: 1 if d.name in ones else max(d.example, 2) for d in dimensions}
        self._size = functools.partial(dimensions.value, **point)
        self._fixed = {d.original: sympy.S.One for d in dimensions if d.name in ones}
        self._own = {d.original: d.symbol for d in dimensions} | self._fixed

    def _example(self, argument: Argument) -> Any:
        """A corner of the caller's."""
        if not argument.is_variable:
            return argument.value
        sizes = [self._size(n.xreplace(self._own)) for n in _axes(argument)]
        if not isinstance(argument.value, torch.Tensor):
            return sizes[0]
        x = argument.value.detach()
        for d, n in enumerate(sizes):
            if n != x.shape[d]:
                x = x.index_select(d, torch.arange(n, device=x.device) % x.shape[d])
        shape = iter(sizes)
        return laid_out(x, argument.traced, lambda _: next(shape))

    def trace_again(self) -> Captured:
        def dims(argument: Argument) -> Any:
            axes = enumerate(_axes(argument))
            free = {d: Dim.AUTO for d, n in axes if n.xreplace(self._fixed).free_symbols}
            return free if isinstance(argument.traced, torch.Tensor) else free.get(0)

        inputs = self._captured.inputs
        shapes = (tuple(map(dims, inputs)),)
        try:
            return capture(_Flat(self._captured), tuple(map(self._example, inputs)), shapes)
        except _FAILURES as error:
            raise _UnprovenError("the model cannot be traced at 1") from error

    def compare(self, again: Captured) -> None:
        renamed = {
            theirs: ours.xreplace(self._own)
            for a, b in zip(self._captured.inputs, again.inputs, strict=True)
            for ours, theirs in zip(_axes(a), _axes(b), strict=False)  # b may be a fixed int
            if theirs.is_Symbol
        }
        numbering = Numbering(self._dimensions)
        if numbering.describe(self._captured, self._own) != numbering.describe(again, renamed):
            raise _UnprovenError("tracing at 1 gives another graph")

    def guards(self, again: Captured) -> list[sympy.Basic]:
        """What the second trace assumed of the other dimensions."""
        # Assuming changes a ShapeEnv, and these hold in this case only.
        apart = Dimensions(self._captured)
        inputs = iter(self._captured.inputs)

        def fake(argument: Argument) -> Any:
            if not argument.is_variable:
                return argument.value
            return blank(
                argument.traced, lambda n: apart.adopt(expression(n).xreplace(self._fixed))
            )

        try:
            with FakeTensorMode(shape_env=apart.env, allow_non_fake_inputs=True):
                values = [
                    fake(next(inputs)) if a.kind == "input" else None for a in again.arguments
                ]
                assume_guards(again, values)
        except ExportError as error:
            raise _UnprovenError("the model assumes more at 1 than C can check") from error
        own = {a.symbol: d.symbol for a, d in zip(apart, self._dimensions, strict=True)}
        return [guard.expr.xreplace(own) for guard in apart.env.guards]

    def run(self, traced: Traced, reference: Captured) -> None:
        """Each shape must be the traced one, and the results those of `reference`."""
        size = self._size

        class Checker(Interpreter):
            def run_node(self, node: Node) -> Any:
                result, fake = super().run_node(node), value_of(node)
                if isinstance(fake, torch.Tensor) and list(result.shape) != list(
                    map(size, fake.shape)
                ):
                    raise ValueError(node.name)
                # The compiler takes a number's simplified formula, and not the nodes that gave it.
                if isinstance(fake, SYMBOLIC) and not math.isclose(
                    result, size(fake), rel_tol=1e-12
                ):
                    raise ValueError(node.name)
                return result

        def agree(examples: list[Any]) -> None:
            theirs = iter(examples)
            values = [next(theirs) if a.kind == "input" else a.value for a in reference.arguments]
            # The program may change them in place, and a second trace has other labels.
            changed = {id(x) for x in examples} | {id(a.value) for a in traced.changed}
            values = [x.clone() if torch.is_tensor(x) and id(x) in changed else x for x in values]
            assume_guards(reference, values)
            results = reference.program.graph_module(*values)
            wanted = results[len(results) - len(reference.output_labels) :]
            ours = dict(zip(map(id, self._captured.inputs), examples, strict=True))
            found = Checker(traced.module).run(
                *(
                    laid_out(ours.get(id(a), a.value), value_of(n), size)
                    for n, a in traced.arguments.items()
                )
            )
            for position, x in zip(traced.outputs, found[len(traced.changes) :], strict=True):
                _assert_close(x, as_tensor(wanted[position]), tolerance)

        tolerance = tolerance_of(traced)
        examples = list(map(self._example, self._captured.inputs))
        try:
            with torch.no_grad():
                try:
                    agree(examples)
                except (IndexError, RuntimeError):
                    # The example's indices may point into the rows that were cut off.
                    agree([x * 0 if getattr(x, "dtype", None) in _INDICES else x for x in examples])
        except _FAILURES as error:
            raise _UnprovenError("the traced operators do not hold at 1") from error


def _assert_close(found: torch.Tensor, wanted: Any, tolerance: float) -> None:
    """Both come from torch's kernels, so this only has to tell another formula from rounding."""
    if not wanted.is_floating_point() or not wanted.numel():
        tolerance = 0
    largest = wanted.double().abs().nan_to_num(0, 0).max().item() if tolerance else 0
    torch.testing.assert_close(found, wanted, rtol=0, atol=tolerance * largest, equal_nan=True)


def _subsets(dimensions: list[Dimension]) -> Iterator[tuple[Dimension, ...]]:
    for count in range(len(dimensions) + 1):
        yield from itertools.combinations(dimensions, count)


def admit(
    captured: Captured, traced: Traced, dimensions: Dimensions, is_trusted: bool
) -> list[sympy.Basic]:
    """Raises to 2 the least size of each dimension that cannot be 1.

    Returns the conditions under which the others can.
    """

    def prove(ones: tuple[Dimension, ...]) -> list[sympy.Basic]:
        case = _Case(captured, dimensions, [d.name for d in ones])
        if is_trusted:
            case.run(traced, captured)
            return []
        if captured.model is None:
            raise _UnprovenError(_NO_SOURCE)
        again = case.trace_again()
        case.compare(again)
        case.run(traced, again)
        return [guard for guard in case.guards(again) if guard not in traced.conditions]

    admitted: list[Dimension] = []
    conditions = []
    for dimension in [d for d in dimensions if d.least == 1]:
        if len(admitted) == _MOST_DIMENSIONS:
            dimensions.exclude_one(dimension, f"only {_MOST_DIMENSIONS} dimensions may be 1")
            continue
        for others in _subsets(admitted):
            ones = (*others, dimension)
            try:
                needed = prove(ones)
            except _UnprovenError as error:
                if not others:
                    dimensions.exclude_one(dimension, str(error))
                    break
                needed = [sympy.false]
            conditions += [sympy.Or(*(sympy.Ne(d.symbol, 1) for d in ones), c) for c in needed]
        else:
            admitted.append(dimension)
    return conditions
