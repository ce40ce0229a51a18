"""Gradients, in-place forms and autocast, against torch's own."""

import re

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from opwright import ops

torch.manual_seed(0)


def leaves(*shapes, dtype=torch.float64):
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def expect_same_training(ours, theirs, inputs, **tolerance):
    results = ours(*inputs), theirs(*inputs)
    weights = torch.randn_like(results[1])
    torch.testing.assert_close(*results, **tolerance)
    grads = [torch.autograd.grad(result, inputs, weights) for result in results]
    torch.testing.assert_close(*grads, **tolerance)


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.results = {}

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.results[function.__name__] = result = function(*args, **kwargs or {})
        return result


@pytest.mark.parametrize(
    "shapes", [((3, 4), (3, 4)), ((2, 3, 4), (4,)), ((3, 1), (2, 1, 5)), ((), (3,)), ((0, 3), (3,))]
)
def test_add_has_torchs_gradients(shapes):
    expect_same_training(ops.add, torch.add, leaves(*shapes))


def test_add_neither_saves_its_inputs_nor_copies_the_gradient():
    a, b = (leaf * 1 for leaf in leaves((3,), (3,)))
    total, grad = ops.add(a, b), torch.ones(3, dtype=torch.float64)
    b.mul_(2)
    assert torch.autograd.grad(total, a, grad)[0].data_ptr() == grad.data_ptr()


@pytest.mark.parametrize(
    "shapes",
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 4, 5), (5,)),
        ((2, 4, 5), (5, 3)),
        ((4, 5), (2, 5, 3)),
        ((2, 1, 4, 5), (3, 5, 6)),
        ((0, 4, 5), (5, 3)),
    ],
)
def test_matmul_has_torchs_gradients(shapes):
    expect_same_training(ops.matmul, torch.matmul, leaves(*shapes))


def test_a_weights_gradient_lies_as_the_weight_does_and_an_unwanted_one_is_skipped():
    x, weight = torch.randn(2, 4, 5), torch.randn(3, 5, requires_grad=True)
    loss = ops.matmul(x, weight.T).sum()
    with Calls() as calls:
        loss.backward()
    grad_x, grad_weight = calls.results["matmul_backward.default"]
    assert (grad_x.shape, grad_weight.stride()) == ((0,), weight.T.stride())
    arrays = ops.matmul_backward(np.ones((4, 3)), np.ones((4, 5)), np.ones((3, 5)).T)
    assert [array.flags.c_contiguous for array in arrays] == [True, False]


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ((2, 3), (4, 5), "b has shape [4, 5]; expected [..., K, N] with K = 3"),
        ((3,), (4,), "b has shape [4]; expected [K] with K = 3"),
        ((2, 2, 3), (3, 3, 5), "their leading dimensions must broadcast"),
        ((), (3,), "a has shape [] and b has shape [3]; supported: a [..., M, K]"),
    ],
)
def test_matmul_says_which_shapes_do_not_fit(a, b, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        ops.matmul(torch.ones(a), torch.ones(b))


def test_an_out_that_partly_overlaps_an_input_is_refused():
    memory = torch.ones(6, 4)
    with pytest.raises(ValueError, match="matmul: out overlaps a in memory"):
        ops.matmul(memory[:4], torch.ones(4, 4), out=memory[2:])
    assert memory.eq(1).all()


def in_place_forms(x, y):
    return ops.gelu_(ops.add_(x * 2, y))


@pytest.mark.parametrize(
    "function", [in_place_forms, torch.compile(in_place_forms, fullgraph=True, backend="aot_eager")]
)
def test_in_place_forms_have_gradients(function):
    expect_same_training(function, lambda x, y: functional.gelu(x * 2 + y), leaves((3, 4), (4,)))


def test_in_place_forms_follow_torchs_rules():
    with pytest.raises(RuntimeError, match="leaf Variable"):
        ops.gelu_(*leaves((3,)))
    with torch.inference_mode():
        frozen = ops.add_(torch.ones(3), torch.ones(3))
    with pytest.raises(RuntimeError, match="Inplace update to inference tensor"):
        ops.add_(frozen, torch.ones(3))


def test_autocast_leaves_float64_and_out_alone():
    x, out = torch.rand(4, 4), torch.empty(4, 4)
    low = x.bfloat16()
    with torch.autocast("cpu"):
        assert ops.matmul(x, x).dtype == torch.bfloat16
        assert ops.matmul(x.double(), x.double()).dtype == torch.float64
        assert ops.softmax(low).dtype == torch.bfloat16
        ops.matmul(x, x, out=out)
        assert torch.equal(ops.add_(low.clone(), x), low.clone().add_(x))
    assert torch.equal(out, ops.matmul(x, x))


def block(x, norm, weight, cos, target):
    heads = ops.matmul(ops.rms_norm(x, norm), weight.T).unflatten(-1, (2, 8)).transpose(1, 2)
    turned = ops.rope(heads, cos, cos.flip(0))
    mixed = ops.attention(turned, turned, heads, causal=True).transpose(1, 2).flatten(2)
    hidden = ops.layer_norm(ops.add(x, mixed), norm, norm)
    return ops.cross_entropy(ops.swiglu(ops.gelu(hidden), hidden).flatten(0, 1), target)


@pytest.mark.parametrize("mixed", [False, True])
def test_a_block_trains_alike_when_inductor_compiles_it(mixed):
    inputs = leaves((2, 5, 16), (16,), (16, 16), dtype=torch.float32)
    rest = torch.rand(5, 8), torch.arange(10)

    def run(function):
        return lambda *inputs: torch.autocast("cpu", enabled=mixed)(function)(*inputs, *rest)

    tolerance = {"rtol": 0, "atol": 0.02} if mixed else {}
    expect_same_training(run(torch.compile(block, fullgraph=True)), run(block), inputs, **tolerance)
