"""Winograd's algorithm under its guard, in conv2d and in the layers that are packed or exported.

runtime/conv/kernels/winograd_guard.h proves that a result is within 256 or 3072 times the direct
sum's error bound. Roundings do not all fall one way, so these hold it to that bound itself.
"""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

import opwright
from opwright import ops
from tests.compile.against_eager import compiled

r = torch.randn


def decades(shape, count):
    return 10 ** ((torch.rand(shape) - 0.5) * count)


def some_dimensions(shape):
    return [size if torch.rand(()) < 0.5 else 1 for size in shape]


FILTERS = {
    "dense": r,
    "one size": lambda shape: r(shape).sign(),
    "sparse": lambda shape: r(shape) * (torch.rand(shape) > torch.rand(())),
    "a few zeros": lambda shape: r(shape) * (torch.rand(shape) > 0.1),
    "masked": lambda shape: r(shape) * (torch.rand(3, 3) > 0.15),
    "tiny taps": lambda shape: r(shape) * torch.where(torch.rand(3, 3) > 0.5, 1, decades((), 8)),
    "wide": lambda shape: r(shape) * decades(some_dimensions(shape), 8 * torch.rand(())),
    "underflowing": lambda shape: r(shape) * 1e-42,
}
INPUTS = {
    "normal": r,
    "sparse": lambda shape: (r(shape) - 3 * torch.rand(())).relu(),
    "outliers": lambda shape: (
        r(shape) * torch.where(torch.rand(shape) < 1e-3, decades(shape, 12), 1)
    ),
    "wide": lambda shape: r(shape) * decades(some_dimensions(shape), 12 * torch.rand(())),
    "very wide": lambda shape: r(shape) * decades(some_dimensions(shape), 50),
    "all large or small": lambda shape: r(shape) * decades((), 60),
}


def packed(weight, size):
    layer = nn.Conv2d(weight[1], weight[0], 3, padding=1, bias=False)
    x = r(1, weight[1], size, size)
    # The transforms for F(2 x 2) bring the copy to 3 times the weights, and for F(4 x 4) to 5.
    found = opwright.explain(layer, x, options={"pack_weights": True})
    assert round(found.prepared_bytes / layer.weight.nbytes) == (5 if size > 8 else 3)
    fast = compiled(layer, pack_weights=True)

    def convolve(x, weight):
        layer.weight.copy_(weight)
        return fast(x)

    return convolve


def operator(x, weight):
    return ops.conv2d(x, weight, padding=1)


def gradient(x, weight):
    flipped = weight.flip(2, 3).transpose(0, 1)
    like = x.new_empty(1, len(weight), *x.shape[2:])
    return ops.conv2d_backward(x, like, flipped, padding=1, need_weight=False)[0]


# The caller, the filters' shape, and the side of the image.
ENGINES = {
    "conv2d": (lambda *_: operator, (40, 33, 3, 3), 13),
    "conv2d in slabs": (lambda *_: operator, (32, 140, 3, 3), 7),
    "conv2d_backward": (lambda *_: gradient, (32, 32, 3, 3), 10),
    "packed F(2 x 2)": (packed, (64, 64, 3, 3), 8),
    "packed F(4 x 4)": (packed, (32, 32, 3, 3), 22),
}


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize("engine", ENGINES)
def test_every_result_is_within_the_bound_of_a_direct_sum(engine):
    make, filters, size = ENGINES[engine]
    convolve, image = make(filters, size), (1, filters[1], size, size)
    terms = 9 * filters[1]
    for of_filters, of_inputs, _ in itertools.product(FILTERS, INPUTS, range(6)):
        x, weight = INPUTS[of_inputs](image), FILTERS[of_filters](filters)
        exact = F.conv2d(x.double(), weight.double(), padding=1)
        sizes = F.conv2d(x.double().abs(), weight.double().abs(), padding=1)
        bound = terms * (2**-24 * sizes + 2**-149)
        error = (convolve(x, weight) - exact).abs()
        assert (error <= bound)[sizes < 1e38].all(), (of_filters, of_inputs)

    # The guard passes ordinary data. It refuses the same at a scale where squares underflow.
    x, weight = r(image), r(filters)
    direct = convolve(x * 2**-80, weight) * 2.0**80
    assert (convolve(x, weight) != direct).float().mean() > 0.5


@pytest.mark.parametrize("engine", ENGINES)
def test_what_is_not_finite_stays_in_its_windows(engine):
    make, filters, size = ENGINES[engine]
    convolve = make(filters, size)
    for odd in math.inf, -math.inf, math.nan, 3e38:
        x, weight = r(1, filters[1], size, size), r(filters) / 20
        x[0, 1, 2, 3] = x[0, -1, -1, 0] = odd
        exact = F.conv2d(x.double(), weight.double(), padding=1).float()
        assert_close(convolve(x, weight), exact, equal_nan=True, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("pack_weights", [False, True])
def test_an_outlier_under_a_zero_tap(pack_weights):
    layer = nn.Conv2d(64, 64, 3, padding=1)
    layer.weight[:, :, 2] = layer.weight[:, :, 1, 1:] = 0
    fast, x = compiled(layer, pack_weights=pack_weights), r(1, 64, 56, 56)
    for fill in 1e6, 1e20:
        x[:, 3, ::9, ::11] = fill
        exact = F.conv2d(x.double(), layer.weight.double(), layer.bias.double(), padding=1)
        is_near = F.conv2d((x == fill).float(), layer.weight.abs(), padding=1) > 0
        assert (fast(x) - exact)[~is_near].abs().max() < 2e-6
