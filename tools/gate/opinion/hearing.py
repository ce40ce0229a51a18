"""Puts trials to the cited function and the peers. It is a process of its own, as they may crash.

It reads the arguments of `hear` from its input, and writes the result to the file that it is given.
"""

import functools
import gc
import os
import pickle
import re
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from opwright.bench import agreement
from opwright.bench.agreement import LIBRARIES
from opwright.bench.peers import Peers
from opwright.contract.dtypes import DTYPES
from opwright.registry import Entry
from opwright.testing.convert import to_torch
from opwright.testing.oracle import Oracle, first_line
from tools.gate.opinion import borrowing, cited
from tools.gate.opinion.comparison import Answer, Expected, NoOpinionError, Opinion
from tools.gate.opinion.precision import arithmetic
from tools.gate.opinion.trials import Outcome, Trial


class _Hearing:
    """One trial."""

    def __init__(
        self, entry: Entry, oracle: Oracle, function: cited.Cited | None, trial: Trial
    ) -> None:
        self._entry, self._oracle, self._cited, self._trial = entry, oracle, function, trial
        self._contract, self._outcome = oracle.contract, Outcome()
        self._wanted = oracle.equivalence.canonical(
            trial.arguments, oracle.exact(trial.arguments, trial.dtype)
        )
        self._answers: dict[tuple[str, bool], dict[str, Answer] | str] = {}

    @functools.cached_property
    def _magnitudes(self) -> tuple[Any, ...]:
        return self._oracle.magnitudes(self._trial.arguments, self._trial.dtype)

    def _reference_calls(self) -> borrowing.Returns:
        with borrowing.watching(self._entry.folder) as returns:
            self._oracle.exact(self._trial.arguments, self._trial.dtype)
        return returns

    def _call(self, peer: str, arguments: dict[str, Any]) -> Any:
        if peer != "cited":
            call = Peers(self._entry, arguments, self._trial.dtype, "cpu").prepare(peer)
            return call and call()
        if self._cited and not self._cited.takes_torch:
            arguments |= {name: arguments[name].numpy() for name in self._trial.dtypes}
        return self._cited and self._cited(arguments)

    def _ask(self, peer: str, wide: bool) -> dict[str, Answer] | str:
        """Its answers by result, or why it has none. That is empty if there is no such peer."""
        trial, arguments = self._trial, dict(self._trial.arguments)
        for name, dtype in trial.dtypes.items():
            held = "float64" if wide and DTYPES[dtype].floating else dtype
            arguments[name] = to_torch(arguments[name], held)
        try:
            with borrowing.watching(self._entry.folder) as returns, arithmetic(wide) as mode:
                given = self._call(peer, arguments)
        except Exception as error:  # a library may refuse a call in any way
            return f"raises {type(error).__name__}: {first_line(error)}"
        if given is None:
            return ""
        if lender := borrowing.lender(given, returns, self._reference_calls):
            return f"has its answer from {lender}, as the reference does"
        if peer in LIBRARIES:
            mode.dtypes.add(trial.dtype if DTYPES[trial.dtype].floating else "float32")
        shapes = [each.shape for each in self._wanted]
        values = agreement.by_result(self._contract, given, shapes)
        values = agreement.in_canonical_form(
            self._oracle.equivalence, trial.arguments, values, shapes
        )
        return {name: Answer(value, frozenset(mode.dtypes)) for name, value in values.items()}

    def _answer(self, peer: str, wide: bool, name: str) -> Answer | str:
        if (peer, wide) not in self._answers:
            self._answers[peer, wide] = self._ask(peer, wide)
        answers = self._answers[peer, wide]
        return answers if isinstance(answers, str) else answers.get(name, f"gives no `{name}`")

    def _opinion(self, peer: str, expected: Expected) -> Opinion | None:
        name = expected.result.name
        if peer not in self._trial.peers[name] or (peer == "cited" and not self._cited):
            return None

        def native() -> Answer | None:
            answer = self._answer(peer, False, name)
            return None if isinstance(answer, str) else answer

        answer = self._answer(peer, peer not in LIBRARIES, name)
        if isinstance(answer, str) and answer:
            answer = self._answer(peer, False, name)
        try:
            if not isinstance(answer, str):
                return expected.opinion(answer, native)
        except NoOpinionError as error:
            answer = f"is no help: {error}"
        if answer:
            self._outcome.silences.append(f"{self._title(peer)} {answer}")
        return None

    def _title(self, peer: str) -> str:
        return {"cited": self._contract.reference, "eager": "torch_eager"}.get(peer, peer)

    def _weigh(self, expected: Expected) -> None:
        """The cited function and the eager peer decide. Image libraries fill the gaps."""
        opinions = {peer: self._opinion(peer, expected) for peer in ("cited", "eager")}
        if not opinions["eager"] or opinions["eager"].difference:
            opinions |= {peer: self._opinion(peer, expected) for peer in LIBRARIES}
        agreeing = [peer for peer, said in opinions.items() if said and not said.difference]
        against = {peer: said for peer, said in opinions.items() if said and said.difference}
        if self._cited and not self._cited.is_binding and against.pop("cited", None):
            self._outcome.silences.append(f"{self._title('cited')}, with its defaults, differs")
        if agreeing:
            against = {peer: said for peer, said in against.items() if peer not in LIBRARIES}

        # torch only comes near the image libraries: its ties, clipping and weights are its own.
        libraries = [peer for peer in agreeing if peer in LIBRARIES]
        if libraries and "eager" in against and against["eager"].is_slight:
            del against["eager"]
        if against:
            peer = "eager" if "eager" in against else next(iter(against))
            others = f" {self._title(agreeing[0])} agrees with the reference." if agreeing else ""
            text = f"{self._title(peer)} disagrees: {against[peer].difference}.{others}"
            if list(against) != ["eager"] or not agreement.cites_any(self._contract, agreeing):
                self._outcome.dispute = text
                return
            self._outcome.overruled = text
        if agreeing:
            self._outcome.confirmed[expected.result.name] = self._title(agreeing[0])

    def _check_nan(self, expected: Expected) -> None:
        """Peers treat NaN as suits their speed. Only the cited function's way is promised."""
        name = expected.result.name
        is_promised = self._cited and self._cited.is_binding and self._contract.kind != "custom"
        if is_promised and "cited" in self._trial.peers[name]:
            answer = self._answer("cited", True, name)
            if not isinstance(answer, str) and (lost := expected.lost_nan(answer)):
                self._outcome.dispute = f"{self._title('cited')} disagrees: {lost}."

    def outcome(self) -> Outcome:
        for k, (result, wanted) in enumerate(
            zip(self._contract.results, self._wanted, strict=True)
        ):
            if result.name in self._trial.peers:
                magnitude = functools.partial(lambda k: self._magnitudes[k], k)
                expected = Expected(self._contract, self._trial, result, wanted, magnitude)
                (self._check_nan if self._trial.has_nan else self._weigh)(expected)
        return self._outcome


def hear(entry: Entry, trials: Iterable[Trial]) -> tuple[list[Outcome], bool]:
    """The outcome of each trial, and whether an operator's kernel has been loaded."""
    oracle, function = Oracle(entry.contract, entry.folder), cited.find(entry.contract)
    outcomes = []
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for trial in trials:
            print(f"in case {trial.id}", file=sys.stderr, flush=True)  # the last words of a crash
            outcomes.append(_Hearing(entry, oracle, function, trial).outcome())
    maps = Path("/proc/self/maps").read_text()
    return outcomes, bool(re.search(r"[/.](cpu|cuda)\.so$", maps, re.M))


if __name__ == "__main__":
    gc.disable()
    torch.set_num_threads(1)
    Path(sys.argv[1]).write_bytes(pickle.dumps(hear(*pickle.load(sys.stdin.buffer))))
    os._exit(0)  # taking torch apart would add a fifth to the time
