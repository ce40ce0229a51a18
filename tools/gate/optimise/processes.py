"""Runs a workload on one revision's libraries, in timer.c or in meter.c."""

import select
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_PROGRAMS = Path(__file__).parent
_MOST_SECONDS = 600  # for one answer


class CallError(Exception):
    """The call was refused, or crashed, or hung."""


@dataclass(frozen=True)
class Usage:
    memory: dict[str, int]  # the bytes at the peak, by kind
    threads: int = 1  # the most that share a loop


class Process:
    """Calling it times batches, as turns.Timer says."""

    def __init__(self, child: subprocess.Popen[str]) -> None:
        self._child = child
        self.greeting = self._answer()

    def _answer(self) -> str:
        assert self._child.stdout
        assert self._child.stderr
        if not select.select([self._child.stdout], [], [], _MOST_SECONDS)[0]:
            raise CallError(f"no answer within {_MOST_SECONDS} s")
        if answer := self._child.stdout.readline():
            return answer.strip()
        said, status = self._child.stderr.read().strip(), self._child.wait()
        if status < 0:
            raise CallError(f"killed by {signal.Signals(-status).name}")
        raise CallError(said[-300:].partition(": ")[2] or f"exited with status {status}")

    def __call__(self, calls: int, batches: int) -> float:
        print(calls, batches, file=self._child.stdin, flush=True)
        return float(self._answer())

    def waiting(self) -> float:
        """The share of its threads' time so far for which they were ready, and had no processor."""
        threads = Path(f"/proc/{self._child.pid}/task").glob("*/schedstat")
        times = [list(map(int, each.read_text().split()[:2])) for each in threads]
        return sum(waited for _, waited in times) / max(1, sum(map(sum, times)))


@dataclass(frozen=True)
class Libraries:
    """An operator in one revision."""

    name: str
    folder: Path  # libopwright.so, cpu.so and cuda.so

    @contextmanager
    def _start(self, program: str, descriptor: int, *more: Path) -> Iterator[Process]:
        with subprocess.Popen(
            [_PROGRAMS / program, self.folder, self.name, str(descriptor), *more],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[descriptor],
            text=True,
            errors="replace",
        ) as child:
            try:
                yield Process(child)
            finally:
                child.kill()

    @contextmanager
    def timer(self, descriptor: int, gpu: Path | None = None) -> Iterator[Process]:
        """After its first call. `gpu` is the folder of libgpu.so, to run on CUDA."""
        with self._start("timer", descriptor, *[gpu] if gpu else []) as process:
            yield process

    def usage(self, descriptor: int) -> Usage:
        """Of a call on the CPU."""
        with self._start("meter", descriptor) as process:
            heap, scratch, stack, threads = map(int, process.greeting.split())
        return Usage({"heap": heap, "scratch": scratch, "stack": stack}, threads)
