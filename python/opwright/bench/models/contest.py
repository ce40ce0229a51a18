"""Measures every contender on one model."""

import contextlib
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from opwright.bench.models.processes import Forker, Process, WorkerError
from opwright.bench.models.record import DYNAMO, OUR_MODES, OURS, PACKED, Explanation, Result
from opwright.bench.models.zoo import Case
from opwright.files import write_atomically

ROUNDS = 15


@dataclass
class Contest:
    case: Case
    identities: Mapping[str, str]  # by contender
    forker: Forker
    caches: Path  # what is there already is used, if it is of the same identity
    log: Path
    results: dict[str, Result] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    explanation: Explanation | None = None
    dynamo_seconds: float | None = None

    def run(self, profile: bool) -> None:
        with contextlib.ExitStack() as stack:
            scratch = self.caches / "scratch"
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            subject = scratch / "subject.pt"
            with self.forker.process(scratch, self.log) as builder:
                builder.ask("build", self.case, subject)
            with self._attempt(DYNAMO), self.forker.process(scratch, self.log) as tracer:
                self.dynamo_seconds = tracer.ask("start", DYNAMO, subject, scratch).seconds
            processes = {}
            for name in self.identities:
                with self._attempt(name):
                    processes[name] = self._enter(name, subject, stack)
            self._take_turns(processes)
            for name, result in list(self.results.items()):
                with self._attempt(name):
                    error = max(result.error, processes[name].ask("check"))
                    self.results[name] = replace(result, error=error)
                    if name == OURS:
                        self.explanation = processes[name].ask("explain", name, profile)
                    elif name == PACKED and self.explanation:
                        size = processes[name].ask("explain", name, False).packed_bytes
                        self.explanation = replace(self.explanation, packed_bytes=size)

    @contextlib.contextmanager
    def _attempt(self, name: str) -> Iterator[None]:
        """A contender that fails loses its figures, and the others go on."""
        try:
            yield
        except WorkerError as error:
            self.results.pop(name, None)
            self.failures[name] = str(error)
            self._say(f"{name} failed; see {self.log}")

    def _cold_seconds(self, name: str, subject: Path) -> float:
        """Fills the contender's cache from nothing, unless an earlier run did."""
        cache = self.caches / name
        receipt = cache / f"cold-{self.identities[name]}"
        with contextlib.suppress(OSError, ValueError):
            return float(receipt.read_text())
        shutil.rmtree(cache, ignore_errors=True)
        with self.forker.process(cache, self.log) as process:
            seconds = process.ask("start", name, subject, cache).seconds
        write_atomically(receipt, f"{seconds}\n")
        return seconds

    def _enter(self, name: str, subject: Path, stack: contextlib.ExitStack) -> Process:
        cold = None if name == "eager" else self._cold_seconds(name, subject)
        # In a forked process our runtime would keep off torch's threads, unlike in a user's.
        process = stack.enter_context(
            self.forker.process(self.caches / name, self.log, forked=name not in OUR_MODES)
        )
        warm = process.ask("start", name, subject, self.caches / name)
        memory = process.ask("memory")
        result = self.results[name] = Result(
            self.identities[name],
            cold or warm.seconds,
            warm.seconds,
            memory.peak_bytes,
            memory.kept_bytes,
            warm.error,
            samples=[],
        )
        self._say(f"{name} starts in {result.cold_seconds:.1f} s, or warm in {warm.seconds:.1f} s")
        return process

    def _take_turns(self, processes: Mapping[str, Process]) -> None:
        for number in range(ROUNDS):
            # Back and forth, so that a drift of the machine favours nobody.
            for name in list(self.results)[:: -1 if number % 2 else 1]:
                with self._attempt(name):
                    self.results[name].samples.append(processes[name].ask("turn"))

    def _say(self, text: str) -> None:
        print(f"{self.case.name}: {text}", file=sys.stderr, flush=True)
