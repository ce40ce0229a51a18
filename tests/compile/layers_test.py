"""Layers that take a faster path in inference: that they take it, and that it is right."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

import opwright
from tests.compile.against_eager import check, compare, compiled

r = torch.randn
PACKED = {"pack_weights": True}


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def steps(function, *args):
    fusions = opwright.explain(function, *args, options=PACKED).fusions
    return [fusion.name.rstrip("0123456789") for fusion in fusions]


def test_transposed_convolutions():
    layers = [
        nn.ConvTranspose2d(6, 20, 2, 2),
        nn.ConvTranspose2d(6, 4, 4, 2, 1, groups=2),
        nn.ConvTranspose2d(6, 17, 3, 2, 1, output_padding=1),
        nn.ConvTranspose2d(6, 6, (1, 5), (3, 1), (0, 4), output_padding=(2, 0), groups=6),
    ]
    line = nn.ConvTranspose1d(6, 3, 7, 3, 2)

    def function(x):
        return [*(layer(x) for layer in layers), line(x[:, :, 0])]

    fast = compiled(function, dynamic=True, **PACKED)
    for x in r(2, 6, 7, 9), r(3, 6, 2, 21):
        x[0, 0, 0, 3] = math.inf  # which must reach no further than in eager
        assert_close(fast(x), function(x), equal_nan=True)
    assert steps(layers[0], x).count("conv") == 1


def test_zero_padding_is_left_to_the_convolution():
    layers = [nn.Conv2d(16, 16, 1), nn.Conv2d(16, 20, 3), nn.Conv2d(16, 16, 3, 2, groups=16)]
    margins = [(0, 1, 0, 1), (2, 0, 1, 4)]

    def function(x):
        return [layer(F.pad(x, pad)) for layer, pad in itertools.product(layers, margins)]

    x = r(2, 16, 9, 10).contiguous(memory_format=torch.channels_last)
    compare(compiled(function, **PACKED), function, [x])
    assert steps(function, x) == ["conv"] * 6


@pytest.mark.parametrize("options", [{}, PACKED], ids=str)
def test_every_algorithm_multiplies_an_infinite_weight_by_the_padding(options):
    layers = [nn.Conv2d(32, 32, size, padding=1, groups=g) for size, g in [(3, 1), (2, 1), (3, 32)]]
    layers.append(nn.Conv2d(32, 32, 3, padding=1, groups=8))
    for layer in layers:
        layer.weight[1, 0, 0, 1] = layer.weight[2, 0, -1, 0] = math.inf
    x = r(1, 32, 12, 12)
    got = compiled(lambda x: [layer(x) for layer in layers], **options)(x)
    for y, layer in zip(got, layers, strict=True):
        exact = F.conv2d(F.pad(x, [1] * 4), layer.weight, layer.bias, groups=layer.groups)
        assert_close(y, exact, equal_nan=True)


def test_an_infinite_weight_of_a_transposed_convolution():
    layer, x = nn.ConvTranspose2d(6, 4, 4, 2), r(1, 6, 5, 5)
    layer.weight[0, 1, 0, 0] = math.inf
    assert_close(compiled(layer)(x), layer(x))
    options = {"stride": 2, "padding": 1, "output_padding": 2, "dilation": 3}
    check(lambda x, weight: F.conv_transpose2d(x, weight, **options), x, layer.weight.detach())
    with pytest.raises(RuntimeError, match="not finite, so it cannot be packed"):
        compiled(layer, **PACKED)(x)


def test_a_product_of_weights_is_computed_once_and_follows_them():
    table, layer, x = nn.Parameter(r(5, 8)), nn.Linear(8, 3), r(5, 3)

    def function(x):
        return x * layer(table), layer(table)

    fast = compiled(function, **PACKED)
    for changed in table, layer.weight, layer.bias:
        fast(x)
        changed[0] += 1
        assert_close(fast(x), function(x))
    assert "linear" not in steps(function, x)


def test_a_pooling_window_far_larger_than_the_image():
    def function(x):
        return (
            F.avg_pool2d(x, 1 << 15, ceil_mode=True),
            F.avg_pool2d(x, (9, 2), 2, (4, 1)),
            F.max_pool2d(x, (3, 12), 2, (1, 6), return_indices=True),
        )

    check(function, r(4, 300, 7, 6))


def test_group_norm_in_both_layouts():
    norm, x = nn.GroupNorm(8, 32), r(2, 32, 12, 12) + 30
    # With channels last, eager's own float32 loses three digits to this mean.
    expected = F.group_norm(x.double(), 8).float()
    for given in x, x.contiguous(memory_format=torch.channels_last):
        assert_close(compiled(norm)(given), expected)
    assert steps(norm, x) == ["graph_kernel"]


def test_a_cache_gains_its_row_in_place():
    def function(keys, at, key, query):
        keys.index_copy_(2, at, key)
        return F.scaled_dot_product_attention(query, keys, keys)

    given = r(1, 2, 4096, 16), torch.tensor([7]), r(1, 2, 1, 16), r(1, 2, 1, 16)
    check(function, *given, layouts=False)
    assert opwright.explain(function, *given).workspace_bytes < 4096
