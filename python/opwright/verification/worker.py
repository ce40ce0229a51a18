"""The process that runs the user's code, so that a crash or a hang there is only a finding.

It is a fork, which can call anything that the caller can. CUDA does not survive a fork, so once
that is in use it is a new interpreter, and the subject is pickled.
"""

import contextlib
import faulthandler
import os
import resource
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np

from opwright.verification.interpreter import interpret_triton
from opwright.verification.judge import HUNG, INVALID, Answer, Judge, Outcome
from opwright.verification.subject import Subject, Trial

FIRST_SECONDS = 120  # a first call may compile
_AT_CANDIDATE = "at the candidate"
_START_SECONDS = 600


class LostError(Exception):
    """The process ended, or took too long and was killed."""

    def __init__(self, how: str, at_candidate: bool, is_hung: bool) -> None:
        super().__init__(how)
        self.at_candidate, self.is_hung = at_candidate, is_hung


def _serve(connection: Connection, subject: Subject | None) -> None:
    try:
        os.dup2(2, 1)  # the report may be on its way to a program
        sys.stdout = sys.stderr
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        subject = subject or cloudpickle.loads(connection.recv_bytes())
        warnings.simplefilter("ignore")
        np.seterr(all="ignore")
        interpret_triton()
        if torch := sys.modules.get("torch"):
            torch.set_deterministic_debug_mode("warn")  # C++'s `empty` then gives NaN
        judge = Judge(subject, lambda: connection.send(_AT_CANDIDATE))
        connection.send(None)
        while True:
            method, argument = connection.recv()
            connection.send([getattr(judge, method)(argument)])
    except EOFError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def can_fork() -> bool:
    torch = sys.modules.get("torch")
    return not (torch and torch.cuda.is_available())


class Worker:
    """It starts when it is needed, and again after it is lost."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._pid = subject, 0
        self._process: subprocess.Popen[bytes] | None = None

    def _fork(self, theirs: Connection) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            self._pid = os.fork()
        if not self._pid:
            try:
                self._connection.close()
                # This thread's OpenMP workers are gone. A new thread starts its own.
                thread = threading.Thread(target=_serve, args=(theirs, self._subject))
                thread.start()
                thread.join()
            finally:
                os._exit(1)

    def _spawn(self, theirs: Connection) -> None:
        try:
            pickled = cloudpickle.dumps(self._subject)
        except Exception as error:
            raise ValueError(
                "with a GPU the candidate runs in a new process, and it cannot be pickled: "
                f"{error}. Define it and its kernels in a module that can be imported."
            ) from error
        command = [sys.executable, "-m", __name__, str(theirs.fileno())]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self._process = subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()])
        self._pid = self._process.pid
        theirs.close()
        self._connection.send_bytes(pickled)

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            (self._fork if can_fork() else self._spawn)(theirs)
        with contextlib.suppress(EOFError, OSError):
            if self._connection.poll(_START_SECONDS):
                self._connection.recv()
                return
        raise ValueError(f"the process for the candidate {self.close()} as it started")

    def close(self) -> str:
        """Returns how it ended."""
        pid, self._pid = self._pid, 0
        if not pid:
            return ""
        os.kill(pid, signal.SIGKILL)
        process, self._process = self._process, None
        code = process.wait() if process else os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        self._connection.close()
        return f"crashed with {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"

    def call(self, method: str, argument: Any, seconds: float) -> Any:
        """One of Judge's. The reference has `seconds`, and then so has the candidate."""
        if not self._pid:
            self._start()
        at_candidate = False
        try:
            self._connection.send((method, argument))
            while self._connection.poll(seconds):
                if (reply := self._connection.recv()) != _AT_CANDIDATE:
                    return reply[0]
                at_candidate = True
        except (EOFError, OSError):
            raise LostError(self.close(), at_candidate, is_hung=False) from None
        self.close()
        raise LostError(f"did not return within {seconds:.0f} s", at_candidate, is_hung=True)

    def ask(self, trial: Trial) -> Answer | str:
        try:
            return self.call("ask", trial, FIRST_SECONDS)
        except LostError as lost:
            return f"it {lost}"

    def judge(self, trial: Trial, seconds: float) -> Outcome:
        try:
            outcome: Outcome = self.call("judge", trial, seconds)
        except LostError as lost:
            if not lost.at_candidate:
                return Outcome(INVALID, f"the reference {lost}")
            hint = ". A read or write beyond a tensor does that" * ("SIGSEGV" in str(lost))
            return Outcome(HUNG if lost.is_hung else "crashes", f"it {lost}{hint}")
        return outcome


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), None)
