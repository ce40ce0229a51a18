"""One contender's process. Each method of Worker answers a request of the benchmark."""

import gc
import time
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch

import opwright
from opwright import runtime
from opwright.bench import footprint, machine
from opwright.bench.models import contenders, subject
from opwright.bench.models.record import OUR_MODES, Explanation, Kernel, Memory, Start
from opwright.bench.models.zoo import Case
from opwright.bench.timing import host_timer

_TURN_SECONDS = 0.06


def _anonymous_bytes() -> int:
    gc.collect()
    machine.trim_memory()
    return footprint.resident()["RssAnon"]


class Worker:
    def __init__(self, import_seconds: float) -> None:
        self._import_seconds = import_seconds

    def use(self, isa: str, threads: int) -> None:
        runtime.set_isa(isa)
        torch.set_num_threads(threads)

    def build(self, case: Case, path: Path) -> None:
        torch.save(subject.build(case), path)

    def start(self, contender: str, path: Path, cache: Path) -> Start:
        self._subject: subject.Subject = torch.load(path, weights_only=False)
        self._bytes_before = _anonymous_bytes()
        start = time.perf_counter()
        self._call = contenders.prepare(contender, self._subject, cache)
        output = self._call()
        # A user's first call imports opwright, as it does Inductor.
        seconds = time.perf_counter() - start + self._import_seconds * (contender in OUR_MODES)
        return Start(seconds, self._subject.error_of(output))

    def memory(self) -> Memory:
        # ONNX Runtime lays out its arena in its second call.
        self._call()
        kept = _anonymous_bytes() - self._bytes_before
        _, peak = footprint.host_growth(self._call)
        machine.keep_freed_memory()
        self._call()
        return Memory(max(0, peak), max(0, kept))

    def turn(self) -> float:
        """The fastest of a few calls."""
        timer = host_timer(self._call)
        samples = [timer(1)]
        until = time.perf_counter() + _TURN_SECONDS - samples[0]
        while time.perf_counter() < until:
            samples.append(timer(1))
        return float(f"{min(samples):.4g}")

    def check(self) -> float:
        return self._subject.error_of(self._call())

    def explain(self, contender: str, profile: bool) -> Explanation:
        module, options = self._subject.module, contenders.OPTIONS[contender]
        trains = self._subject.gradient is not None
        with torch.set_grad_enabled(trains):
            found = opwright.explain(
                module, self._subject.input, profile=profile, backward=trains, options=options
            )
        kernels = [
            Kernel(each.name, list(each.operators), each.calls, each.seconds)
            for each in (found.profile if profile else [])
        ]
        fallbacks = list(map(str, found.fallbacks))
        return Explanation(found.prepared_bytes, found.workspace_bytes, fallbacks, kernels)


@torch.no_grad()
def serve(connection: Connection, import_seconds: float) -> None:
    """Answers with a result and None, or with None and what went wrong."""
    worker = Worker(import_seconds)
    while True:
        method, arguments = connection.recv()
        answer: tuple[Any, str | None]
        try:
            answer = getattr(worker, method)(*arguments), None
        except Exception as error:
            traceback.print_exc()
            answer = None, f"{type(error).__name__}: {error}"
        connection.send(answer)
