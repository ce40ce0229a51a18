"""Runs steps in other processes, so that a crash, a hang or a sticky CUDA error costs one step."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from opwright.first_run.folder import CUT_SHORT, FAILED, Folder, Outcome, Step, Task

_POLL_SECONDS = 0.2
_DYING_SECONDS = 5  # a process that is stuck in the driver may never end
_SLOWNESS = {"inductor": 5}  # it compiles between two signs of progress
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

# Steps, and how many of them may run at once.
Lane = tuple[Sequence[Step], int]


class _Worker:
    """It takes step after step, since importing torch and starting CUDA take seconds."""

    def __init__(self, module: str, task: Task, environment: Mapping[str, str]) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        path = os.pathsep.join(filter(None, sys.path))
        with theirs, task.folder.log(task.step).open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-m", module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **environment, "PYTHONPATH": path},
                start_new_session=True,
            )

    def end(self) -> None:
        """With all that it has started."""
        self.connection.close()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_DYING_SECONDS)

    def last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            code = self._process.wait(_DYING_SECONDS)
            return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        return "stopped answering"


@dataclass
class Workers:
    device: str
    folder: Folder
    patience: float  # the seconds that one case may take
    module: str = "opwright.first_run.serve"
    _stopping: threading.Event = field(default_factory=threading.Event)

    def _has_time(self, deadline: float) -> bool:
        return time.monotonic() < deadline and not self._stopping.is_set()

    def _ask(self, worker: _Worker, task: Task, deadline: float) -> Outcome:
        where, heard = "", time.monotonic()
        patience = self.patience * _SLOWNESS.get(task.step.kind, 1)
        try:
            worker.connection.send(task)
            while self._has_time(deadline):
                if worker.connection.poll(_POLL_SECONDS):
                    if isinstance(message := worker.connection.recv(), Outcome):
                        return message
                    where, heard = f", at {message}", time.monotonic()
                elif time.monotonic() - heard > patience:
                    return Outcome(FAILED, f"it made no progress for {patience:g} s{where}")
        except (EOFError, OSError):
            return Outcome(FAILED, f"its process {worker.last_words()}{where}")
        return Outcome(CUT_SHORT, f"it was stopped{where}")

    def _serve(self, steps: deque[Step], deadline: float, environment: Mapping[str, str]) -> None:
        worker = None
        try:
            while self._has_time(deadline):
                try:
                    task = Task(steps.popleft(), self.device, self.folder)
                except IndexError:
                    return
                start, worker = time.monotonic(), worker or _Worker(self.module, task, environment)
                outcome = self._ask(worker, task, deadline)
                self.folder.save(task.step, replace(outcome, seconds=time.monotonic() - start))
                if task.step.op:
                    print(f"{task.step}: {outcome.verdict}\n", end="", file=sys.stderr, flush=True)
                if outcome.verdict == FAILED:  # its CUDA context may be lost
                    worker.end()
                    worker = None
        finally:
            if worker:
                worker.end()

    def run(self, lanes: Sequence[Lane], deadline: float) -> None:
        """Side by side, until `deadline` by time.monotonic. No process outlasts the call."""
        (self.folder.path / "logs").mkdir(parents=True, exist_ok=True)
        seats = [queue for steps, count in lanes for queue in [deque(steps)] * count]
        environment = _ONE_THREAD if len(seats) > 1 else {}
        with ThreadPoolExecutor(len(seats)) as pool:
            try:
                for seat in [pool.submit(self._serve, q, deadline, environment) for q in seats]:
                    seat.result()
            except BaseException:
                self._stopping.set()
                raise
