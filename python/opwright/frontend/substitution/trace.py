"""Offers our operators the calls that AOTAutograd traces.

A call is offered twice. Above autograd and below autocast, a composite such as layer_norm is still
whole, and taking it brings our backward operator. Below autograd, what is left is offered again:
the functional form of `add_`, say, or an operator whose gradient only torch knows.
"""

import copy
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing

from opwright._torch import compat
from opwright._torch.compat import DispatchKey, OpOverload
from opwright.frontend.substitution.calls import Call, torch_results
from opwright.frontend.substitution.rules import RefusalError, Target, candidates
from opwright.registry import Entry

_OVERWRITTEN = "modified by an inplace operation"
_COMPOSITE = DispatchKey.CompositeImplicitAutograd


def _is_composite(overload: OpOverload) -> bool:
    return compat.has_kernel_for(overload.name(), _COMPOSITE)


class Substitution:
    """The state of one trace. `private` is as in Call.trace."""

    def __init__(self, operators: Iterable[Entry], private: bool = False) -> None:
        self._candidates = candidates(operators)
        self.refusals: dict[Target, str] = {}  # the latest, for each target
        self._private = private
        self._thread: int | None = threading.get_ident()  # None while nothing is to be offered

    def _offer(
        self, target: Target, args: Sequence[Any], kwargs: Mapping[str, Any], above_autograd: bool
    ) -> Any:
        """The results, or NotImplemented."""
        if self._thread != threading.get_ident():
            return NotImplemented
        reasons = []
        for candidate in self._candidates[target]:
            try:
                with self._paused(), disable_proxy_modes_tracing():
                    call = Call(candidate, args, kwargs)
                    if above_autograd:
                        call.check_gradients()
                    expected = torch_results(target, args, kwargs)
                    call.check_results(expected)
            except RefusalError as refusal:
                reasons.append(str(refusal))
            else:
                return call.trace(expected, self._private and above_autograd)
        self.refusals[target] = reasons[0]
        return NotImplemented

    @contextmanager
    def _paused(self) -> Iterator[None]:
        thread, self._thread = self._thread, None
        try:
            yield
        finally:
            self._thread = thread

    def _before(self, target: Target, otherwise: Target) -> Target:
        def kernel(*args: Any, **kwargs: Any) -> Any:
            result = self._offer(target, args, kwargs, above_autograd=True)
            return otherwise(*args, **kwargs) if result is NotImplemented else result

        return kernel

    @contextmanager
    def _hooked(self, overload: OpOverload, key: DispatchKey) -> Iterator[None]:
        """Only the Python dispatcher reads py_kernels, so eager calls never meet the hook."""
        kernels = overload.py_kernels
        previous = kernels.get(key)
        resolved = compat.resolve_key(overload, key)
        original = kernels.get(resolved) or compat.native_kernel(overload, resolved)
        kernels[key] = self._before(overload, original)
        compat.forget_dispatch(overload)
        try:
            yield
        finally:
            del kernels[key]
            if previous:
                kernels[key] = previous
            compat.forget_dispatch(overload)

    @contextmanager
    def above_autograd(self) -> Iterator[None]:
        autograd = (DispatchKey.AutogradCPU, DispatchKey.AutogradCUDA)
        with ExitStack() as stack:
            for target in self._candidates:
                if isinstance(target, OpOverload):
                    for key in (_COMPOSITE,) if _is_composite(target) else autograd:
                        stack.enter_context(self._hooked(target, key))
            yield

    def below_autograd(self, others: Mapping[Any, Target]) -> dict[OpOverload, Target]:
        """A table of decompositions. `others` is one for what no operator takes."""

        def decompose(target: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
            result = self._offer(target, args, kwargs, above_autograd=False)
            is_left = result is NotImplemented and target in others
            return others[target](*args, **kwargs) if is_left else result

        return dict(others) | {
            target: functools.partial(decompose, target)
            for target in self._candidates
            if isinstance(target, OpOverload) and not _is_composite(target)
        }

    def with_functions(self, gm: torch.fx.GraphModule) -> torch.fx.GraphModule:
        """Dynamo's graph, offering the calls of Python functions, which no dispatcher sees."""
        functions = {target for target in self._candidates if not isinstance(target, OpOverload)}
        if not any(node.target in functions for node in gm.graph.nodes):
            return gm
        gm = copy.copy(gm)
        gm.graph = copy.deepcopy(gm.graph)
        for node in gm.graph.nodes:
            if node.target in functions:
                node.target = self._before(node.target, node.target)
        gm.recompile()
        return gm


def with_substitution(operators: Iterable[Entry], trace: Callable[[Substitution], Any]) -> Any:
    """Calls `trace`, and once more if the program overwrites what a backward operator saves.

    Ours may save tensors that torch's do not.
    """
    operators = tuple(operators)
    try:
        return trace(Substitution(operators))
    except RuntimeError as error:
        if _OVERWRITTEN not in str(error) or not operators:
            raise
    return trace(Substitution(operators, private=True))
