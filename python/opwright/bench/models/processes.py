"""The contenders' processes. Each is stopped, with all its threads, except while it answers."""

import contextlib
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from opwright.bench.artifact import Sku
from opwright.bench.models import forker


class WorkerError(ChildProcessError):
    """A contender failed, or gave a wrong output."""


class Process:
    def __init__(self, connection: Connection, group: int) -> None:
        self._connection, self._group = connection, group

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of worker.Worker."""
        self._signal(signal.SIGCONT)
        try:
            self._connection.send((method, arguments))
            result, problem = self._connection.recv()
        except (EOFError, ConnectionError):
            raise WorkerError("its process crashed, or ran out of memory") from None
        self._signal(signal.SIGSTOP)
        if problem:
            raise WorkerError(" ".join(problem.split())[:300])
        return result

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        # It ends when the process has given back its memory, which would disturb the next one.
        self._connection.poll(10)
        self._connection.close()

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._group, number)


class Forker:
    """Gives processes in which `modules` are imported and nothing else has happened."""

    def __init__(self, modules: list[str], sku: Sku) -> None:
        self._modules, self._sku = modules, sku
        self._server: subprocess.Popen[bytes] | None = None

    def _launch(self) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._server = subprocess.Popen(
                forker.command("forker", theirs.fileno(), self._modules),
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )

    @contextlib.contextmanager
    def process(self, cache: Path, log: Path, forked: bool = True) -> Iterator[Process]:
        """Every compiler's cache is in `cache`. One that is not `forked` imports for itself."""
        if not self._server:
            self._launch()
        cache.mkdir(parents=True, exist_ok=True)
        ours, theirs = multiprocessing.Pipe()
        try:
            with theirs:
                kind = forker.FORK if forked else forker.FORK_AND_EXEC
                socket.send_fds(self._requests, [kind], [theirs.fileno()])
            process = Process(ours, ours.recv())
        except (EOFError, ConnectionError):
            raise ChildProcessError(f"importing {', '.join(self._modules)} failed") from None
        with contextlib.closing(process):
            # Inductor keeps its precompiled headers in TMPDIR.
            variables = ("XDG_CACHE_HOME", "TORCHINDUCTOR_CACHE_DIR", "TMPDIR")
            ours.send((dict.fromkeys(variables, str(cache)), log))
            process.ask("use", self._sku.isa, self._sku.threads)
            yield process

    def close(self) -> None:
        if self._server:
            self._requests.close()
            self._server.kill()
            self._server.wait()
