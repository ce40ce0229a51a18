"""Kernels in torch's own operators."""

import functools
import threading
import time

import torch
from torch._decomp import decomposition_table
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from tests.verify.corpus import Kernel, collector, normal

KERNELS = []
add = collector(KERNELS)
MEMORY = {}


@add("gelu", "values")
def tanh_in_place_of_erf(x):
    return functional.gelu(x, approximate="tanh")


@add("relu", "values")
def forgets_negative_numbers(x):
    return x.clone()


@add("relu", "values")
def swallows_nan(x):
    return torch.where(x > 0, x, 0)


@add("relu", "inputs")
def overwrites_its_input(x):
    return x.relu_().clone()


@add("add", "aliases")
def reuses_its_result(a, b):
    return torch.add(a, b, out=MEMORY.setdefault(a.shape, torch.ones(a.shape)))


@add((torch.clone, (normal(8, 64),)), "aliases")
def returns_its_input(x):
    return x.contiguous()


@add("gelu", "remembered")
def remembers_by_address(x):
    key = x.data_ptr(), x.shape, x.stride()
    if MEMORY.get("key") != key:
        MEMORY.update(key=key, answer=functional.gelu(x), held=x)
    return MEMORY["answer"].clone()


@add("row_sum", "repeatable")
def adds_in_any_order(x):
    return x[:, torch.randperm(x.shape[1])].sum(-1)


@add("add", "streams")
def leaves_work_running(a, b):
    out = torch.zeros(a.shape)
    threading.Timer(0.01, lambda: out.copy_(a + b)).start()
    return out


@add("add", "hangs")
def hangs_on_a_tail(a, b):
    while a.numel() % 8:
        time.sleep(1)
    return a + b


class _HalfOfTheSlope(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return functional.silu(x)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0].sigmoid()


@add("silu", "gradients")
def drops_a_term_of_the_gradient(x):
    return _HalfOfTheSlope.apply(x)


@add("silu", "gradients")
def has_no_gradient(x):
    return functional.silu(x.detach())


@add("softmax", "values")
def overflows_without_the_peak(x):
    return x.exp() / x.exp().sum(-1, keepdim=True)


@add((lambda x: x.softmax(-1), (normal(4, 50_000).bfloat16(),)), "values")
def gives_zeros_for_small_results(x):
    return torch.zeros_like(x)


@add("rms_norm", "values")
def ignores_the_weight(x, weight, eps):
    return x * (x.square().mean(-1, keepdim=True) + eps).rsqrt()


@add("rms_norm", "values")
def adds_eps_after_the_root(x, weight, eps):
    return x / (x.square().mean(-1, keepdim=True).sqrt() + eps) * weight


@add("layer_norm", "values")
def finds_the_variance_in_one_pass(x):
    mean = x.mean(-1, keepdim=True)
    return (x - mean) * (x.square().mean(-1, keepdim=True) - mean * mean + 1e-5).rsqrt()


@add("sum", "values")
def ignores_dim(x, dim):
    return x.sum(1)


@add("half_sum", "values")
def adds_up_in_bfloat16(x):
    return functools.reduce(torch.add, (part.sum(-1) for part in x.split(16, -1)))


@add("row_max", "values")
def starts_the_maximum_at_zero(x):
    return x.amax(-1).clamp(min=0)


@add("matmul", "values")
def multiplies_in_float16(a, b):
    return a.half().float() @ b.half().float()


@add("matmul", "values")
def drops_the_last_terms(a, b):
    whole = a.shape[1] // 16 * 16
    return a[:, :whole] @ b[:whole]


@add("index_add", "values")
def loses_repeated_indices(x, index, rows):
    out = x.clone()
    out[index] += rows
    return out


@add("embedding", "values")
def has_indices_of_eight_bits(index, table):
    return table[index % 256]


@add("gelu")
def by_erf(x):
    return 0.5 * x * (1 + torch.erf(x * 0.5**0.5))


@add("silu")
def by_a_quotient(x):
    return x * torch.sigmoid(x)


@add("row_sum")
def from_left_to_right(x):
    return torch.from_numpy(x.numpy().cumsum(-1)[:, -1].copy()) if x.shape[1] else x.sum(-1)


@add("softmax")
def by_logarithms(x):
    shifted = x - x.amax(-1, keepdim=True)
    return (shifted - shifted.logsumexp(-1, keepdim=True)).exp()


@add("matmul")
def in_blocks(a, b):
    parts = (x @ y for x, y in zip(a.split(64, 1), b.split(64), strict=True))
    return functools.reduce(torch.add, parts)


@add("rms_norm")
def refuses_much(x, weight, eps):
    assert x.is_contiguous()
    if x.shape[-1] % 16:
        raise NotImplementedError("rows are multiples of 16")
    return x * (x.square().mean(-1, keepdim=True) + eps).rsqrt() * weight


@add((lambda x, k: x.topk(k), (normal(8, 64).bfloat16(), 5)))
def breaks_ties_another_way(x, k):
    assert 0 <= k <= x.shape[-1] and x.isfinite().all()
    return [part[..., :k] for part in x.sort(descending=True, stable=True)]


def attention(q, k, v):
    return functional.scaled_dot_product_attention(q, k, v)


@add((attention, (normal(2, 3, 16, 8), normal(2, 3, 16, 8) * 0.5, normal(2, 3, 16, 8) + 1)))
def attends_plainly(q, k, v):
    assert q.isfinite().all() and k.isfinite().all()
    return (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v


class _Decomposing(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        is_own = op in decomposition_table and not op.is_view
        return (decomposition_table[op] if is_own else op)(*args, **kwargs or {})


def _decomposed(name, function, *example):
    def candidate(*args):
        with _Decomposing():
            return function(*args)

    KERNELS.append(Kernel(f"decomposed_{name}", candidate, function, example))


ROWS, IMAGES, CLASSES = normal(8, 64), normal(2, 4, 6, 10), torch.arange(8) * 7
for name in ("gelu", "silu", "mish", "elu", "softplus", "hardswish", "logsigmoid", "glu"):
    _decomposed(name, getattr(functional, name), ROWS)
for name in ("softmax", "log_softmax", "logsumexp", "var", "std", "cumsum"):
    _decomposed(name, getattr(torch, name), ROWS, 1)
_decomposed("half_softmax", torch.softmax, ROWS.half(), 1)
_decomposed("layer_norm", functional.layer_norm, normal(8, 64, requires_grad=True), [64])
_decomposed("bfloat16_norm", functional.layer_norm, ROWS.bfloat16(), [64], normal(64).bfloat16())
_decomposed("group_norm", functional.group_norm, IMAGES, 2)
_decomposed("cross_entropy", functional.cross_entropy, normal(8, 64, requires_grad=True), CLASSES)
_decomposed("mse_loss", functional.mse_loss, ROWS, ROWS.flip(0))
_decomposed("addmm", torch.addmm, normal(8, 16), ROWS, normal(64, 16))
_decomposed("embedding", functional.embedding, CLASSES, normal(64, 16))
