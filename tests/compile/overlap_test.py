"""A graph that writes to an input gives eager's result, however the inputs overlap later."""

import random
import warnings

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from opwright.frontend import overlap
from opwright.frontend.fallback import FallbackWarning, UnsupportedError
from opwright.frontend.shared_memory import extent, overlaps
from tests.compile.against_eager import EXACT, compare

both_backends = pytest.mark.parametrize("backend", ["opwright", "opwright_ref"])


def compiled(function, backend, fallback=False, dynamic=False):
    torch._dynamo.reset()
    options = {"fallback": fallback}
    return torch.compile(
        function, backend=backend, options=options, fullgraph=True, dynamic=dynamic
    )


def write_and_read(a, b):
    a.add_(a.clone())
    return b + b


def test_overlaps_are_those_of_the_bytes():
    rng, memory = random.Random(0), torch.zeros(256, dtype=torch.uint8)

    def view():
        shape, strides = ([rng.randrange(n) for _ in range(2)] for n in (5, 7))
        dtype = rng.choice([torch.uint8, torch.int32])
        return memory.view(dtype).as_strided(shape, strides, rng.randrange(16))

    def bytes_of(x):
        numbers = torch.arange(256).as_strided(x.shape, x.stride(), x.storage_offset())
        return {n * x.itemsize + k for n in numbers.flatten().tolist() for k in range(x.itemsize)}

    for _ in range(300):
        views = [view() for _ in range(4)]
        own = list(map(bytes_of, views))
        wanted = {frozenset((j, k)) for j in (0, 1) for k in range(4) if j != k and own[j] & own[k]}
        assert set(map(frozenset, overlaps(views, list(map(extent, views)), {0, 1}))) == wanted


@both_backends
def test_a_write_is_seen_through_an_input_that_overlaps_later(backend):
    def function(a, b):
        a.add_(1)
        return b * 2

    ours, x = compiled(function, backend, fallback=True), torch.zeros(5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FallbackWarning)  # opwright_ref has no product
        ours(torch.zeros(4), torch.zeros(4))
        assert ours(x[:4], x[1:]).tolist() == [2, 2, 2, 0]
    assert x.tolist() == [1, 1, 1, 1, 0]


@both_backends
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_the_overlap_may_come_and_go_and_move(backend, dynamic, first):
    x, y = torch.arange(12.0), torch.arange(12.0) + 20
    calls = [(x[:4], y[1:5]), (x[:4], x[1:5]), (x[3:7], x[1:5]), (x[:4], x[4:8])]
    ours = compiled(write_and_read, backend, dynamic=dynamic)
    for a, b in [calls[first], *calls, (x[:7], x[5:])]:
        memory = x.clone(), y.clone()
        wanted = write_and_read(a, b), x.clone()
        x.copy_(memory[0])
        assert_close((ours(a, b), x), wanted, **EXACT)
        assert_close(y, memory[1], **EXACT)


def test_views_without_a_base():
    ours, x = compiled(write_and_read, "opwright"), torch.arange(12.0)
    for arguments in [(x[:4], x[1:5]), (x[2:6], x[1:5]), (x[:4], x[:4].clone())]:
        compare(ours, write_and_read, arguments, layouts=False, **EXACT)


@both_backends
def test_an_input_that_overlaps_a_buffer_in_training(backend):
    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.arange(4.0))
            self.count = torch.nn.Buffer(torch.ones(5))

        def forward(self, x):
            self.count.add_(self.count.clone())
            return self.weight @ (x + x)

    def steps(model, run):
        results = [run(torch.ones(4)), run(model.count[1:])]
        return results, torch.autograd.grad(results, model.weight), model.count

    ours, theirs = Counting(), Counting()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FallbackWarning)
        got = steps(ours, compiled(ours, backend, fallback=True))
    assert_close(got, steps(theirs, theirs), **EXACT)


@both_backends
@pytest.mark.parametrize("how", ["numpy", "dtype"])
def test_an_overlap_that_cannot_be_traced_runs_in_eager_or_is_refused(backend, how):
    def inputs():
        x = np.ones(5, np.float32)
        whole = torch.from_numpy(x)
        other = (
            torch.from_numpy(x[1:].view(np.int32))
            if how == "numpy"
            else whole.view(torch.int32)[1:]
        )
        return whole[:4], other

    strict, (a, b) = compiled(write_and_read, backend), inputs()
    strict(a.clone(), b.clone())
    with pytest.raises(UnsupportedError, match="`a` overlaps `b`"):
        strict(a, b)
    assert a.tolist() == [1] * 4
    ours = compiled(write_and_read, backend, fallback=True)
    ours(a.clone(), b.clone())
    with pytest.warns(FallbackWarning, match="overlaps"):
        assert_close(ours(a, b), write_and_read(*inputs()), **EXACT)


def test_interleaved_views_keep_the_first_trace(monkeypatch):
    monkeypatch.setattr(overlap, "_MOST_RETRACES", 0)
    ours, x = compiled(write_and_read, "opwright"), torch.arange(24.0).view(4, 6)
    for arguments in [(x[:, 0], x.clone()[:, 1]), (x[:, 0], x[:, 1]), (x[:, 4], x[:, 2])]:
        compare(ours, write_and_read, arguments, layouts=False, **EXACT)


def test_a_list_that_overlaps_is_updated_in_turn():
    def function(a, b):
        torch._foreach_add_([a, b], 1)

    x = torch.zeros(5)
    with pytest.warns(FallbackWarning, match="overlaps"):
        compiled(function, "opwright", fallback=True)(x[:4], x[1:])
    assert x.tolist() == [1, 2, 2, 2, 1]
