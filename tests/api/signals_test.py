"""Python's signal handlers run during a long call, and an exception of theirs ends it.

No test reads a clock: a call that was not ended early has written the last of its output.
"""

import contextlib
import signal
import sys
import threading

import numpy as np
import pytest
import torch

from opwright import ops, runtime
from opwright.compiler.library import Entry


@contextlib.contextmanager
def signalled(handler, has_begun):
    """Sends SIGINT to the main thread once `has_begun()`."""
    is_over = threading.Event()

    def send():
        while not is_over.wait(0.005):
            if has_begun():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                break

    before = signal.signal(signal.SIGINT, handler)
    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        is_over.set()
        sender.join()
        signal.signal(signal.SIGINT, before)


@pytest.fixture(params=[1, 2])
def threads(request):
    runtime.set_num_threads(request.param)
    yield
    runtime.set_num_threads(0)


def long_list():
    """A call of a minute or so, and its zeroed output."""
    image = np.full((2000, 2000, 3), 7, np.uint8)
    out = np.zeros((20000, 2, 2, 3), np.uint8)
    return lambda: ops.resize([image] * len(out), (2, 2), "bicubic", out=out), out


@pytest.mark.usefixtures("threads")
def test_ctrl_c_ends_a_list_call():
    call, out = long_list()
    with signalled(signal.default_int_handler, out.any), pytest.raises(KeyboardInterrupt):
        call()
    assert not out.all()
    assert ops.add(np.ones(1 << 20), np.ones(1)).sum() == 2 << 20


def test_a_handler_may_call_operators_and_return_or_raise_its_own_error():
    call, out = long_list()
    seen = []

    def returns(*_):
        seen.append(ops.add(np.ones(1 << 20), np.ones(1)).sum())
        signal.signal(signal.SIGINT, raises)
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()

    def raises(*_):
        raise TimeoutError

    with signalled(returns, out.any), pytest.raises(TimeoutError):
        call()
    assert seen == [2 << 20]
    assert not out.all()


def is_in_a_graph():
    frame = sys._current_frames()[threading.main_thread().ident]
    return frame.f_code is Entry.__call__.__code__


@pytest.mark.usefixtures("threads")
def test_ctrl_c_ends_a_compiled_call():
    @torch.compile(backend="opwright", fullgraph=True, dynamic=True)
    def nearest(x, y, total):
        distances = (x[:, None] - y[None, :]).abs().sin().amin(1)
        total.add_(distances.sum() + 1)
        return distances

    few, many = (torch.rand(50), torch.rand(40)), (torch.rand(100_000), torch.rand(50_000))
    wanted, total = nearest(*few, torch.zeros(())), torch.zeros(())
    with signalled(signal.default_int_handler, is_in_a_graph), pytest.raises(KeyboardInterrupt):
        nearest(*many, total)
    assert total == 0
    assert torch.equal(nearest(*few, total), wanted)
