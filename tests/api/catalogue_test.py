"""Written arguments, counts, seeds and masks, as users meet them in the catalogue."""

import numpy as np
import pytest
import torch
from PIL import Image

from opwright import ops


def test_the_in_place_norm_writes_to_views_and_numpy_arrays():
    pair, weight = np.random.default_rng(0).random((5, 2, 8), np.float32), np.ones(8, np.float32)
    wanted = np.stack(ops.fused_add_rms_norm(pair[:, 0], pair[:, 1], weight), 1)
    assert ops.fused_add_rms_norm_(pair[:, 0], pair[:, 1], weight) is None
    np.testing.assert_array_equal(pair, wanted)


def test_a_written_argument_that_cannot_be_written_loses_nothing():
    x, weight = np.ones((3, 8), np.float32), np.ones(8, np.float32)
    for other in (x, x[::-1], np.broadcast_to(weight, x.shape)):
        with pytest.raises((TypeError, ValueError), match=r"residual|x "):
            ops.fused_add_rms_norm_(x, other, weight)
    assert (x == 1).all()


def test_an_index_out_of_range_is_refused():
    for index in (4, -1):
        with pytest.raises(ValueError, match=f"indices has {index}"):
            ops.topk_backward(torch.ones(1), torch.tensor([index]), 4)


def test_dropouts_gradient_has_the_mask_of_a_drawn_seed():
    for dropout in (ops.dropout, torch.ops.opwright.dropout):
        x = torch.ones(200, requires_grad=True)
        first, second = dropout(x, 0.5), dropout(x, 0.5)
        assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
        assert not torch.equal(first, second)


def test_a_seed_gives_one_mask_in_every_layout():
    x = torch.ones(2, 5, 6, 7)
    other = x.contiguous(memory_format=torch.channels_last)
    assert torch.equal(ops.dropout(x, 0.3, 11), ops.dropout(other, 0.3, 11))


def test_nms_gives_the_exact_size_without_compiling_again():
    fast = torch.compile(lambda b, s: ops.nms(b, s, 0.5) + 1, fullgraph=True, backend="aot_eager")
    scores, same = torch.tensor([1.0, 3.0, 2.0]), torch.tensor([[0.0, 0, 1, 1]]).repeat(3, 1)
    assert fast(same, scores).tolist() == [2]
    with torch.compiler.set_stance("fail_on_recompile"):
        assert fast(same + torch.arange(3.0)[:, None], scores).tolist() == [2, 3, 1]


def test_pillows_images_and_masks_go_in_lists():
    rng, sizes = np.random.default_rng(0), [(5, 9), (31, 4)]
    front, back, mask = (
        [Image.fromarray(rng.integers(256, size=size + last, dtype=np.uint8)) for size in sizes]
        for last in [(3,), (3,), ()]
    )
    blended = ops.composite(front, back, mask)
    for k, counts in enumerate(ops.histogram(blended)):
        wanted = Image.composite(front[k], back[k], mask[k])
        np.testing.assert_array_equal(blended[k], wanted)
        assert counts.ravel().tolist() == wanted.histogram()
