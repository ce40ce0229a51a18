"""One case in one dtype: its data, the check of its result, and everyone who computes it."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opwright import _eager
from opwright.bench.disputes import Referee
from opwright.bench.inputs import HAS_TORCH, Inputs, as_array, one_by_one, with_own_written
from opwright.bench.peers import PeerError, Peers
from opwright.bench.timing import Timer, cuda_timer, host_timer
from opwright.contract.model import BenchCase
from opwright.contract.resolve import bind
from opwright.registry import Entry
from opwright.testing.case import as_tuple
from opwright.testing.compare import Expectation
from opwright.testing.oracle import GuardedOracle, OracleError, first_line, unavailable

if HAS_TORCH:
    import torch

_MOSTLY_READ = 0.9  # of an operator's bytes


class WrongResultError(ValueError):
    """A wrong result is not timed."""


def _in_turn(calls: Sequence[Callable[[], object]]) -> Callable[[], object]:
    return calls[0] if len(calls) == 1 else lambda: [call() for call in calls]


class Workload:
    def __init__(
        self,
        entry: Entry,
        case: BenchCase,
        dtype: str,
        device: str,
        data: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`data` gives the elements of some tensors; the others are random."""
        self.entry, self.contract, self.dtype, self.device = entry, entry.contract, dtype, device
        self._inputs = Inputs(entry, dtype, device, data)
        self.dispute = ""  # once the peers have run: how some differ from the operator
        self.resize(case)

    def resize(self, case: BenchCase) -> None:
        self.case, self.arguments = case, self._inputs.arguments(case)
        self._timed = with_own_written(self.contract, self.arguments)
        self.call = functools.partial(self.entry.timed_function, **self._timed)
        results = self.entry.function(**self.arguments)
        self.results = tuple(results) if case.listed else as_tuple(results)
        self._bytes_read = sum(call[name].nbytes for call in self._calls() for name in case.shapes)
        written = [result for own in self._answers() for result in own]
        self.bytes = self._bytes_read + sum(result.nbytes for result in written)
        sizes = bind(self.contract, case.shapes, case.attributes).values
        elements = next(filter(None, (math.prod(result.shape) for result in written)), 0)
        self.flops = self.contract.flops.evaluate(sizes) * elements * len(self._calls())

    def _calls(self) -> list[dict[str, Any]]:
        """The arguments; of a list, each image's own."""
        if not self.case.listed:
            return [self.arguments]
        return one_by_one(self.case, self.arguments)

    def _answers(self) -> list[Sequence[Any]]:
        """The results of each of those calls."""
        if not self.case.listed:
            return [self.results]
        return [as_tuple(each[None] if self.contract.stacks else each) for each in self.results]

    def checker(self) -> Callable[[], str]:
        """A function that says how the present result agrees with the reference, or raises.

        It may be called after a resize, and on another thread.
        """
        if reason := unavailable(self.contract):
            return lambda: f"not checked: {reason}"
        calls = [
            call | {name: as_array(call[name]) for name in self.case.shapes}
            for call in self._calls()
        ]
        answers = [[as_array(each) for each in results] for results in self._answers()]
        where = f"{self.entry.name} is wrong in {self.dtype} at {dict(self.case.shapes)}"

        def check() -> str:
            worst = 0.0
            try:
                oracle = GuardedOracle(self.contract, self.entry.folder)
                for arguments, own in zip(calls, answers, strict=True):
                    verdict = Expectation(oracle, arguments, self.dtype).judge(own)
                    if verdict.problem:
                        raise WrongResultError(f"{where}: {verdict.problem}")
                    worst = max(worst, verdict.worst)
            except OracleError as error:
                return f"not checked: {error}"
            return f"{worst:.2f} ULP" if worst else "exact"

        return check

    def timer(self, call: Callable[[], object]) -> Timer:
        return (cuda_timer if self.device == "cuda" else host_timer)(call)

    def own_timers(self, lang: str) -> dict[str, Timer]:
        timers = {} if lang == "c" else {"python": self.timer(self.call)}
        if lang != "python":
            operator, arguments = _eager.operator(self.entry.key), list(self._timed.values())
            rows = [(*call.values(), None) for call in self._calls()]
            targets = tuple(self._timed.get(r.updates or "") for r in self.contract.outputs)
            out = targets if len(targets) > 1 else targets[0]

            # It allocates the results once, before its clock starts.
            def from_c(count: int) -> float:
                if self.case.listed:
                    return operator.repeat_list(count, rows, self.contract.stacks)
                return operator.repeat(count, *arguments, out)

            timers["c"] = cuda_timer(lambda: from_c(1)) if self.device == "cuda" else from_c
        return timers

    def peer_timers(self, names: Sequence[str], notes: set[str]) -> dict[str, Timer]:
        """The peers that compute what the operator does. `notes` and `dispute` name the others."""
        if self.case.listed:  # Inductor would compile each size
            names = [name for name in names if name != "inductor"]
        referee = Referee(self.contract, self.case, self.dtype, self.device, notes)
        each = [
            {
                name: call
                for name, call, given in peers.ready(names, notes)
                if referee.admits(peers, results, name, given)
            }
            for arguments, results in zip(self._calls(), self._answers(), strict=True)
            for peers in [Peers(self.entry, arguments, self.dtype, self.device)]
        ]
        self.dispute = referee.verdict() or self.dispute
        return {
            name: self._peer_timer(name, _in_turn([own[name] for own in each]), notes)
            for name in each[0]
            if all(name in own for own in each)
        }

    def _peer_timer(self, name: str, call: Callable[[], object], notes: set[str]) -> Timer:
        timer = self.timer(call)

        def guarded(count: int) -> float:
            try:
                return timer(count)
            except Exception as error:
                notes.add(
                    f"{self.entry.name} in {self.dtype} has no {name} peer: {first_line(error)}"
                )
                raise PeerError(name) from error

        return guarded

    def traffic_timers(self) -> dict[str, Timer]:
        """What moves as many bytes as the operator, and does no more.

        That is a copy. Reading alone is faster, so an operator that hardly writes gets that too.
        """
        shape = (2, max(1, self.bytes // 8))
        if not HAS_TORCH:
            return {"copy": self.timer(functools.partial(np.copyto, *np.ones(shape, np.float32)))}
        both = torch.ones(shape, dtype=torch.float32, device=self.device)
        timers = {"copy": self.timer(functools.partial(both[0].copy_, both[1]))}
        if self._bytes_read >= _MOSTLY_READ * self.bytes:
            timers["read"] = self.timer(both.sum)
        return timers
