"""Layers of neural networks, in what OpInfo lacks: gradients, changing shapes, draws, bad input."""

import importlib
import math

import pytest
import torch
from torch.nn import functional as nn

from tests.compile.against_eager import EXACT, check, compare, compiled


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def leaf(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def test_windows_and_borders_at_changing_sizes():
    def layers(x):
        return (
            nn.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
            nn.adaptive_avg_pool2d(x, (3, 4)),
            nn.pad(x, (2, 3, 1, -1), "reflect"),
            nn.pad(x, (-1, 3, 2, 0), "replicate"),
        )

    ours = compiled(layers, dynamic=True)
    for shape in ((2, 5, 9, 11), (3, 4, 12, 7)):
        compare(ours, layers, [leaf(*shape)], layouts=False)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_pools_of_rows_that_end_amid_a_vector(dtype):
    def pools(x):
        return (
            nn.max_pool2d(x, 3, 2, 1, return_indices=True),
            nn.max_pool2d(x[..., :25], 2, 1, 1, 2, return_indices=True),
            nn.adaptive_max_pool2d(x, (2, 5), return_indices=True),
            nn.avg_pool2d(x, 2, 2, 1),
        )

    # With ties, two NaNs in one window, and windows of nothing but -inf or of zeros.
    x = torch.randint(-3, 1, (1, 3, 6, 75)).to(dtype)
    x[0, 0, 1:3, 40], x[0, 1] = math.nan, -math.inf
    check(pools, x, **EXACT)


def test_transposed_and_3d_convolutions():
    def layers(x, w, b):
        return (
            nn.conv3d(x, w, b, (2, 1, 2), (1, 0, 1), (2, 1, 1), groups=2),
            # An output padding beyond the stride, which the dilation allows.
            nn.conv_transpose3d(x, w, b, (2, 1, 1), 1, (1, 1, 0), 2, (1, 2, 1)),
            nn.conv_transpose1d(x[..., 0, 0], w[..., 0, 0], b, 3, 1, 2, groups=2),
        )

    check(layers, leaf(2, 4, 6, 5, 4), leaf(4, 2, 3, 2, 3), leaf(4), layouts=False)


@torch.no_grad()
def test_a_3d_convolution_with_packed_weights():
    check(torch.nn.Conv3d(4, 6, 3, (2, 1, 1), 1, groups=2), torch.randn(2, 4, 5, 6, 7))


def test_batch_norm_updates_its_statistics():
    def layer(x, w, b, centre, spread):
        return nn.batch_norm(x, centre, spread, w, b, training=True, momentum=0.3)

    x = leaf(3, 4, 5, 19).detach().permute(0, 3, 1, 2).requires_grad_()
    check(layer, x, leaf(19), leaf(19), *(torch.rand(19, dtype=x.dtype) for _ in range(2)))


@pytest.mark.parametrize("is_training", [False, True])
def test_an_lstm(is_training):
    lstm = torch.nn.LSTM(5, 6, bidirectional=True, batch_first=True)
    x = torch.randn(2, 3, 5)

    def run(layer):
        y, (h, c) = layer(x)
        loss = y.square().sum() + h.sum() + c.square().sum()
        return y, h, c, torch.autograd.grad(loss, list(lstm.parameters())) if is_training else ()

    with torch._dynamo.config.patch(allow_rnn=True), torch.set_grad_enabled(is_training):
        torch.testing.assert_close(run(compiled(lambda x: lstm(x))), run(lstm))


def test_dropout_draws_what_eager_does():
    def layers(x):
        return (
            nn.dropout(x, 0.3),
            nn.dropout(x, 1.0),
            nn.dropout(x.transpose(1, 3), 0.6),
            nn.scaled_dot_product_attention(x, x, x, dropout_p=0.4),
            nn.dropout2d(x, 0.5),
        )

    x, found = torch.randn(2, 3, 5, 8), []
    for function in (compiled(layers), layers):
        torch.manual_seed(1)
        found.append((function(x), torch.rand(3)))
    torch.testing.assert_close(*found)


def test_cross_entropy_ignores_one_class_and_refuses_others():
    def loss(x, target):
        return nn.cross_entropy(x, target)

    ours, x = compiled(loss), leaf(3, 19)
    compare(ours, loss, [x, torch.tensor([18, -100, 0])])
    for bad in (19, -1):
        with pytest.raises(IndexError, match=f"Target {bad} is out of bounds"):
            ours(x, torch.tensor([1, bad, 0]))


def test_binary_cross_entropy_refuses_what_is_no_probability():
    ours = compiled(lambda x, target: nn.binary_cross_entropy(x, target))
    with pytest.raises(RuntimeError, match="input should be between 0 and 1"):
        ours(torch.tensor([0.5, 1.5]), torch.ones(2))


def test_bags_refuse_bad_offsets_and_indices():
    def bags(table, indices, offsets):
        return torch.embedding_bag(table, indices, offsets, mode=1)[0]

    ours, table, indices = compiled(bags), torch.randn(5, 19), torch.tensor([4, 0, 2, 2])
    compare(ours, bags, [table, indices, torch.tensor([0, 3, 3])])
    for offsets in ([1, 2, 3], [0, 3, 2], [0, 1, 1 << 40]):
        with pytest.raises(RuntimeError, match="offsets must start at 0 and rise"):
            ours(table, indices, torch.tensor(offsets))
    with pytest.raises(IndexError, match="index 5 is out of bounds"):
        ours(table, indices + 1, torch.tensor([0, 1, 2]))


def test_a_grid_far_outside_reads_nothing():
    grid = torch.tensor([[[[1e30, 0], [-3e9, 3e9], [0.3, -1], [7, 0.5]]]])
    check(lambda x, at: nn.grid_sample(x, at, align_corners=False), torch.randn(1, 2, 4, 5), grid)


@pytest.mark.parametrize("norms_first", [False, True])
@torch.no_grad()
def test_the_fast_paths_of_attention_and_encoder_layers(norms_first):
    activation = "gelu" if norms_first else "relu"
    layer = torch.nn.TransformerEncoderLayer(
        16, 2, 24, activation=activation, batch_first=True, norm_first=norms_first
    ).eval()

    def layers(x, padding, order):
        if norms_first:
            both = {"key_padding_mask": padding, "attn_mask": order, "average_attn_weights": False}
            return layer(x, order), layer.self_attn(x, x, x, **both)
        return layer(x, None, padding), layer.self_attn(x, x, x)

    # The last sequence is all padding.
    padding = torch.arange(5) >= torch.tensor([[5], [2], [0]])
    check(layers, torch.randn(3, 5, 16), padding, torch.ones(5, 5).triu(1).bool())


def test_grouped_products_and_their_gradients():
    def products(rows, stack, ends):
        return nn.grouped_mm(rows, stack, offs=ends), nn.grouped_mm(stack, rows.t(), offs=ends)

    # Small integers keep every sum exact. One group is empty.
    rows, stack = (torch.randint(-2, 3, shape).bfloat16() for shape in ((24, 16), (3, 16, 16)))
    ours, operands = compiled(products), [rows.requires_grad_(), stack.requires_grad_()]
    compare(ours, products, [*operands, torch.tensor([8, 8, 24]).int()])
    for ends in ([-1, 8, 24], [16, 8, 24], [8, 16, 25]):
        with pytest.raises(RuntimeError, match="must rise from 0 to at most 24"):
            ours(*operands, torch.tensor(ends).int())


def test_the_experts_of_transformers_leave_zeros_after_the_last_group():
    importlib.import_module("transformers.integrations.moe")

    def experts(x, weights, ends):
        return torch.ops.transformers.grouped_mm_fallback(x, weights.mT, ends)

    ours = compiled(experts, dynamic=True)
    for tokens, ends in ((9, [0, 4, 4, 9]), (21, [7, 8, 15, 17])):
        compare(ours, experts, [leaf(tokens, 5), leaf(4, 19, 5), torch.tensor(ends)], layouts=False)
