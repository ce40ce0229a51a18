"""Unusual tensors give what eager gives, whether generated code takes them or torch does."""

import pytest
import torch
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor

from opwright.frontend.fallback import FallbackWarning
from tests.compile.against_eager import EXACT, check, compare, compiled


def ramp(*shape):
    return (torch.arange(torch.Size(shape).numel()) % 7 - 3.0).view(shape)


def with_fallbacks(function):
    torch._dynamo.reset()
    return torch.compile(function, backend="opwright", fullgraph=True)


def test_expanded_overlapping_empty_and_0d():
    def function(*tensors):
        return [(x + 1, x.clone(), x.sum(), x.cumsum(0), x.flip(0)[None]) for x in tensors]

    expanded, windows = ramp(9, 1).expand(9, 20), ramp(30).unfold(0, 20, 1)
    check(function, expanded, windows, ramp(3, 0), ramp(5)[4], **EXACT)


def test_positions_past_32_bits():
    """Only the pages that are touched take memory."""

    def function(x, at, is_last):
        return x + 1, x[at], x.sum(0), x[torch.where(is_last, 4, 1)]

    x = torch.empty(2**32 + 20, dtype=torch.uint8).as_strided([5, 20], [2**30, 1])
    arguments = x.copy_(torch.arange(100).view(5, 20)), torch.tensor([4, 2]), torch.tensor([True])
    assert_close(compiled(function)(*arguments), function(*arguments))


def test_sizes_that_shrink_to_one_and_to_nothing():
    def function(x, keep):
        tail, kept = x[3:], x[keep]
        return [
            (y.softmax(0), y.cumsum(0), y.t() @ y, torch.cat([y, x]) + y.sum(0))
            for y in (tail, kept)
        ]

    ours = compiled(function, dynamic=True)
    for rows, kept in [(9, 5), (9, 1), (9, 0), (4, 4), (3, 2)]:
        compare(ours, function, [ramp(rows, 18), torch.arange(rows) < kept], layouts=False)


def test_inputs_that_overlap_only_in_a_later_call():
    def function(a, b):
        return b * 2, a.add_(1)

    ours, x = compiled(function), ramp(30)
    for arguments in [(ramp(20), ramp(20)), (x[:20], x[5:25])]:
        compare(ours, function, arguments, layouts=False, **EXACT)


def test_many_inputs():
    check(lambda *x: (sum(x), torch.cat(x)), *(ramp(3) + k for k in range(140)), **EXACT)


def test_lazily_negated_and_conjugated():
    def function(negated, conjugated):
        return negated * 2 + 1, conjugated.imag + 1, torch.view_as_real(conjugated * 2) + 1

    z = torch.complex(ramp(20), ramp(20).flip(0))
    arguments = torch._neg_view(ramp(20)), z.conj()
    assert_close(compiled(function)(*arguments), function(*arguments))


class Tagged(torch.Tensor):
    pass


def test_subclasses():
    def function(tagged, two):
        return tagged * 2 + 1, (two + 1).sum(0)

    arguments = ramp(4, 9).as_subclass(Tagged), TwoTensor(ramp(4, 9), -ramp(4, 9))
    got, wanted = compiled(function)(*arguments), function(*arguments)
    assert list(map(type, got)) == [Tagged, TwoTensor]
    assert_close((got[0], got[1].a, got[1].b), (wanted[0], wanted[1].a, wanted[1].b))


def test_another_device_is_left_to_torch():
    with pytest.warns(FallbackWarning, match="on meta"):
        near, far = with_fallbacks(lambda x: (x + 1, (x * 2).to("meta") + 1))(ramp(5))
    assert_close(near, ramp(5) + 1)
    assert (far.device.type, far.shape) == ("meta", (5,))


@torch.library.custom_op("inputs_test::narrower", mutates_args=())
def _narrower(x: torch.Tensor) -> torch.Tensor:
    return x.half()


_narrower.register_fake(torch.empty_like)


def test_a_result_of_another_dtype_than_was_traced_is_not_read():
    with pytest.warns(FallbackWarning), pytest.raises(RuntimeError, match=r"float16.*fake kernel"):
        with_fallbacks(lambda x: _narrower(x) + 1)(ramp(50))
