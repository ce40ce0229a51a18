"""Leaves nothing behind, whether the run ends by itself or by a signal."""

import os
import shutil
import signal
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _interrupt(*_: object) -> None:
    for number in _SIGNALS:  # a second Ctrl-C must not stop the cleaning up
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def interrupt_on_signals() -> None:
    for number in _SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            signal.signal(number, _interrupt)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal takes effect after the block."""
    held: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: held.append(number)) for n in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if held:
        signal.raise_signal(held[0])


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="opwright-base-")).resolve()
    try:
        yield folder
    finally:
        with uninterrupted():
            # Bazel's output folders are read-only. The walk follows no link.
            for inner, _, _ in os.walk(folder):
                os.chmod(inner, stat.S_IRWXU)
            shutil.rmtree(folder)
