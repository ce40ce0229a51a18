"""A worker's process: it runs each step that it is sent, with its output in the step's log."""

import faulthandler
import gc
import os
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pkgutil import resolve_name

from opwright import extension
from opwright.first_run.folder import FAILED, Outcome, Progress, Task

# They are imported on demand, since some import torch.
_STEPS = {
    "device": "checks:device",
    "selftest": "checks:matrix",
    "wide": "checks:wide",
    "memcheck": "sanitizer:check",
    "racecheck": "sanitizer:check",
    "reference": "timings:reference",
    "targets": "targets:measure",
    "bench": "timings:bench",
    "inductor": "timings:bench",
}


def _run(task: Task, progress: Progress) -> Outcome:
    return resolve_name(f"opwright.first_run.{_STEPS[task.step.kind]}")(task, progress)


def _release_device_memory() -> None:
    """Other workers may need it."""
    gc.collect()
    if (cuda := getattr(sys.modules.get("torch"), "cuda", None)) and cuda.is_initialized():
        cuda.empty_cache()


def serve(run: Callable[[Task, Progress], Outcome]) -> None:
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    faulthandler.enable()
    while True:
        task = connection.recv()
        with task.folder.log(task.step).open("ab") as log:
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
        try:
            outcome = run(task, connection.send)
            if outcome.verdict != FAILED:
                _release_device_memory()
        except Exception as error:
            traceback.print_exc()
            outcome = Outcome(FAILED, f"{type(error).__name__}: {error}".splitlines()[0])
        connection.send(outcome)


if __name__ == "__main__":
    extension.import_installed()
    serve(_run)
