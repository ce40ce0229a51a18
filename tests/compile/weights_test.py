"""Weights: read at each call by default, and with `pack_weights` packed once for all graphs."""

import copy
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.testing import assert_close

import opwright
from opwright import runtime
from opwright.backends.generated import packed
from tests.compile.against_eager import compiled

r = torch.randn


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


class Network(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 8, 3), nn.Flatten(), nn.Linear(32, 48))


def image():
    return r(6, 3, 4, 4)


def step_on_one_output(model):
    with torch.enable_grad():
        model(image())[:, 5].sum().backward()
    torch.optim.Adam(model[2].parameters(), lr=0.1, fused=True).step()


def through_a_vector(model):
    vector = parameters_to_vector(model.parameters())
    vector_to_parameters(vector, model.parameters())
    yield
    vector[300] += 1


def at_once(change):
    def steps(model):
        yield
        change(model)

    return steps


# Each runs up to its `yield` before the first call.
SEEN_BY_TORCH = {
    "in place": at_once(lambda model: model[0].weight.mul_(2)),
    "state dict": at_once(lambda model: model.load_state_dict(Network().state_dict())),
    "new data": at_once(lambda model: setattr(model[2].weight, "data", r(48, 32))),
    "new parameter": at_once(lambda model: setattr(model[2], "weight", nn.Parameter(r(48, 32)))),
    "round trip": at_once(lambda model: model.half().float()),
}
UNSEEN = {
    "a fused optimizer": at_once(step_on_one_output),
    "a row through data": at_once(lambda model: model[2].weight.data[5].zero_()),
    "a tap through NumPy": at_once(lambda model: model[0].weight.detach().numpy()[3, 1].fill(2)),
    "a vector": through_a_vector,
}


@pytest.mark.parametrize(
    ("change", "options"),
    [(name, {}) for name in SEEN_BY_TORCH | UNSEEN]
    + [(name, {"pack_weights": True}) for name in SEEN_BY_TORCH],
    ids=str,
)
def test_a_call_has_the_weights_as_they_are(change, options):
    model, x = Network(), image()
    fast, steps = compiled(model, **options), (SEEN_BY_TORCH | UNSEEN)[change](model)
    next(steps)
    before = fast(x)
    next(steps, None)
    assert_close(fast(x), model(x), atol=2e-6, rtol=1e-5)
    assert not torch.equal(fast(x), before)


def test_nothing_is_packed_by_default():
    assert opwright.explain(Network(), image()).prepared_bytes == 0


def test_a_model_made_in_inference_mode():
    with torch.inference_mode():
        model, x = Network(), image()
        assert_close(compiled(model, pack_weights=True)(x), model(x))
        fast = compiled(model)
        fast(x)
        model[0].weight.mul_(2)
        assert_close(fast(x), model(x))


@pytest.mark.parametrize("pack_weights", [False, True])
def test_batch_norm_follows_statistics_that_eager_updates(pack_weights):
    model, x = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU()).eval(), r(2, 3, 9, 9)
    fast = compiled(model, pack_weights=pack_weights)
    fast(x)
    model.train()(x * 5)
    assert_close(fast.eval()(x), model(x))


@pytest.fixture
def copies(monkeypatch):
    """Weak references to the memory of all that is packed."""
    made, empty = [], packed._Copy.empty

    def watched(self, *arguments):
        empty(self, *arguments)
        made.append(weakref.ref(self.memory))

    monkeypatch.setattr(packed._Copy, "empty", watched)
    return made


def living(copies):
    gc.collect()
    return sum(memory() is not None for memory in copies)


def test_all_graphs_share_one_copy(copies):
    conv, back, linear = nn.Conv2d(32, 32, 3), nn.ConvTranspose2d(32, 8, 2, 2), nn.Linear(8, 20)
    table = nn.Parameter(r(5, 8))

    def function(x, whole):
        y = back(conv(x)).mean((2, 3))
        return (linear(y), linear(table)) if whole else y

    fast = compiled(function, pack_weights=True)
    # On its own, each size would have another algorithm.
    calls = [(r(1, 32, 30, 30), False), *((r(n, 32, s, s), True) for n, s in [(2, 3), (1, 9)])]
    for arguments in calls * 2:
        assert_close(fast(*arguments), function(*arguments))
    assert len(copies) == 4
    conv.weight.mul_(2)
    for arguments in calls[::-1]:
        assert_close(fast(*arguments), function(*arguments))
    assert (len(copies), living(copies)) == (5, 4)


def test_what_differs_in_how_it_reads_a_weight_is_not_shared():
    weight, x = nn.Parameter(r(8, 8)), r(3, 8)
    ways = [
        lambda: weight,
        lambda: weight.t(),
        lambda: weight[:, :4],
        lambda: weight[:, 4:],
        lambda: weight * 2,
        lambda: weight * 3,
    ]
    fast = compiled(lambda way: x @ way(), pack_weights=True)
    for way in ways:
        assert_close(fast(way), x @ way())


def test_a_filter_that_one_graph_uses_at_two_sizes(copies):
    weight = nn.Parameter(r(32, 32, 3, 3) / 20)

    def function(*images):
        return [F.conv2d(x, weight, padding=1) for x in images]

    images = r(1, 32, 2, 2), r(1, 32, 24, 24)
    assert_close(compiled(function, pack_weights=True)(*images), function(*images))
    assert len(copies) == 1


def test_modules_that_share_a_program_are_packed_once_each_and_freed(copies):
    fast, x = compiled(lambda model, x: model(x), pack_weights=True), r(6, 24)
    models = [nn.Linear(24, 7) for _ in range(3)]
    for k in [0, 1, 2] * 2:
        assert_close(fast(models[k], x), models[k](x))
    assert len(copies) == 3
    del models[1:]
    assert living(copies) == 1


def test_a_packed_model_can_still_be_copied_and_converted():
    model, x = Network(), image()
    compiled(model, pack_weights=True)(x)
    assert_close(copy.deepcopy(model).double()(x.double()).float(), model(x))


def test_a_change_of_instruction_set_packs_again():
    model, x, usual = Network(), image(), runtime.isa()
    fast = compiled(model, pack_weights=True)
    expected = fast(x)
    try:
        runtime.set_isa("baseline")
        assert torch.equal(fast(x), expected)
    finally:
        runtime.set_isa(usual)


def test_threads_pack_once_between_them(copies):
    model, inputs = Network().requires_grad_(False), [image() for _ in range(32)]
    fast = torch.no_grad()(compiled(model, pack_weights=True).__call__)
    fast(inputs[0])
    model[2].weight.mul_(2)
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(fast, inputs)), [model(x) for x in inputs])
    assert len(copies) == 3
