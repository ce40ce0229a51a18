"""Keeps compiled graphs between processes, with what their compilation assumed of dynamic sizes.

Most graphs for inference are kept whole, under the key of Dynamo's graph. For the others
AOTAutograd runs again, and each ATen graph that it makes is kept.
"""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import sympy  # type: ignore[import-untyped]
from torch.fx import GraphModule

from opwright._torch import compat
from opwright.backends.generated.compiled import Compiled, Inference
from opwright.backends.generated.graph_key import UnknownError, key_of
from opwright.compiler import cache
from opwright.compiler.library import EvictedError
from opwright.compiler.toolchain import CompilerError
from opwright.frontend.sizes import shape_env

Kept = TypeVar("Kept", Compiled, Inference)


class Slot(Generic[Kept]):
    """A graph's place in the cache. It is made before compiling, which can add guards to `env`."""

    def __init__(self, key: str, env: Any) -> None:
        self._key, self._env, self._guards = key, env, len(env.guards)
        self._hints = dict(compat.hints_of(env))
        self._ranges, self._replacements = dict(env.var_to_range), dict(env.replacements)
        self._extent = self._measure()

    def _measure(self) -> tuple[int, int]:
        """A hit could bring back neither a new symbol nor a new check."""
        checks = self._env.deferred_runtime_asserts.values()
        return len(compat.hints_of(self._env)), sum(map(len, checks))

    def _assumptions(self) -> Iterator[Any]:
        yield from (guard.expr for guard in self._env.guards[self._guards :])
        for symbol in self._hints:
            if (value := self._env.replacements.get(symbol)) != self._replacements.get(symbol):
                yield sympy.Eq(symbol, value, evaluate=False)
            if (bounds := self._env.var_to_range.get(symbol)) != self._ranges.get(symbol):
                yield from [symbol >= bounds.lower] if bounds.lower.is_Rational else []
                yield from [symbol <= bounds.upper] if bounds.upper.is_Rational else []

    def load(self) -> Kept | None:
        """On a hit, Dynamo gets the guards that compiling would have given it."""
        if not (data := cache.read(self._key)):
            return None
        try:
            with compat.disable_current_modes():  # or constants would be fake
                kept, assumptions = pickle.loads(data)
        except EvictedError:
            return None
        if not all(each.xreplace(self._hints) == sympy.true for each in assumptions):
            return None
        for each in assumptions:
            self._env.evaluate_expr(each)
        return kept

    def store(self, kept: Kept) -> None:
        import cloudpickle  # type: ignore[import-untyped]

        assumptions = list(dict.fromkeys(self._assumptions()))
        if self._measure() == self._extent:
            with compat.disable_current_modes():
                cache.write(self._key, cloudpickle.dumps((kept, assumptions)))


def _slot(gm: GraphModule, choices: Any, inputs: Sequence[Any] | None) -> Slot[Any] | None:
    if not (env := shape_env()):
        return None
    try:
        return Slot(key_of(gm, env, choices, inputs), env)
    # A graph that torch runs whole needs no compiler.
    except (UnknownError, CompilerError, OSError):
        return None


def of_dynamo_graph(gm: GraphModule, inputs: Sequence[Any], packs: bool) -> Slot[Inference] | None:
    return _slot(gm, packs, inputs)


def of_aten_graph(aten: GraphModule, choices: Any) -> Slot[Compiled] | None:
    return _slot(aten, choices, None)
