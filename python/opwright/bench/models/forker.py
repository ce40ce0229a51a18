"""Imports what all contenders need, once, and forks a process for each.

It runs no tensor operation, since a child could not use the threads that one starts. It runs as a
script, so that a child can time its own import of opwright.
"""

import importlib
import os
import socket
import sys
import tempfile
import time
import traceback
import warnings
from multiprocessing.connection import Connection

FORK, FORK_AND_EXEC = b"f", b"x"


def command(role: str, descriptor: int, modules: list[str]) -> list[str]:
    # Run directly, a script would have its neighbours first on the import path.
    run = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    return [sys.executable, "-c", run, __file__, role, str(descriptor), *modules]


def _work(descriptor: int) -> None:
    os.setpgid(0, 0)
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    connection.send(os.getpid())
    environment, log = connection.recv()
    os.environ.update(environment)
    tempfile.tempdir = None
    with open(log, "ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    start = time.perf_counter()
    importlib.import_module("opwright")
    import_seconds = time.perf_counter() - start
    importlib.import_module("opwright.bench.models.worker").serve(connection, import_seconds)


def _fork_on_request(descriptor: int, modules: list[str]) -> None:
    # The only threads are those of NumPy's BLAS, which is ready for a fork.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
    requests = socket.socket(fileno=descriptor)
    # Children are not waited for, so their ids stay theirs for as long as they may be signalled.
    while (request := socket.recv_fds(requests, 1, 1))[1]:
        kind, (connection,) = request[:2]
        if not os.fork():
            try:
                requests.close()
                if kind == FORK_AND_EXEC:
                    os.set_inheritable(connection, True)
                    os.execv(sys.executable, command("worker", connection, modules))
                _work(connection)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(connection)


if __name__ == "__main__":
    for module in sys.argv[3:]:
        imported = importlib.import_module(module)
        if module == "torch":
            imported.compiler.disable()  # it only makes a decorator, for which it imports Dynamo
    if sys.argv[1] == "worker":
        _work(int(sys.argv[2]))
    else:
        _fork_on_request(int(sys.argv[2]), sys.argv[3:])
